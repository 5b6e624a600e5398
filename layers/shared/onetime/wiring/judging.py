"""Judging guesses, apart from `checking`, for the functions that sign no proof."""

from onetime.codes.judge import Judge
from onetime.codes.store import CodeStore
from onetime.wiring.stack import clock, once, policy, root_key, table


@once
def code_store() -> CodeStore:
    return CodeStore(table(), policy().codes)


@once
def judge() -> Judge:
    return Judge(code_store(), policy().codes, root_key(), clock())
