"""Checking codes and spending proofs. It is apart from sending, so that it loads no provider."""

from onetime.codes.check import CodeChecker
from onetime.codes.consume import ProofConsumer
from onetime.codes.judge import Judge
from onetime.codes.store import CodeStore
from onetime.wiring.addresses import addresses
from onetime.wiring.captcha import gate
from onetime.wiring.stack import clock, once, policy, root_key, table
from onetime.wiring.tokens import tokens


@once
def code_store() -> CodeStore:
    return CodeStore(table(), policy().codes)


@once
def judge() -> Judge:
    return Judge(code_store(), policy().codes, root_key(), clock())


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
