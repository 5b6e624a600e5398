"""Spending proofs."""

from onetime.codes.consume import ProofConsumer
from onetime.wiring.stack import once, root_key, table
from onetime.wiring.tokens import tokens


@once
def proof_consumer() -> ProofConsumer:
    return ProofConsumer(table(), tokens(), root_key())
