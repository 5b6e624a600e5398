"""Checking codes and spending proofs. It is apart from sending, so that it loads no provider."""

from onetime.codes.check import CodeChecker
from onetime.codes.consume import ProofConsumer
from onetime.wiring.addresses import addresses
from onetime.wiring.captcha import gate
from onetime.wiring.judging import judge
from onetime.wiring.stack import once, policy, root_key, table
from onetime.wiring.tokens import tokens


@once
def code_checker() -> CodeChecker:
    return CodeChecker(
        judge=judge(),
        addresses=addresses(),
        tokens=tokens(),
        gate=gate(),
        policy=policy().codes,
        root=root_key(),
    )


@once
def proof_consumer() -> ProofConsumer:
    return ProofConsumer(table(), tokens(), root_key())
