"""The proofs that accounts take: to log in, in place of the password, and for an address."""

from collections.abc import Sequence

from onetime.accounts.account import Account
from onetime.addresses.address import Address
from onetime.addresses.parsing import parse_phone
from onetime.codes.proofs import Proof, read_proof
from onetime.core.caller import Caller
from onetime.core.channels import AddressKind
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.policy import AccountPolicy
from onetime.core.tokens import Tokens
from onetime.storage.table import Table, new_marker
from onetime.storage.writes import Put


@component
class ProvenAddress:
    proof: Proof
    address: Address


@component
class AccountProofs:
    """Each method refuses as PROOF_INVALID."""

    tokens: Tokens
    table: Table
    policy: AccountPolicy
    root: RootKey

    def read(self, token: str, purpose: str) -> ProvenAddress:
        proof = read_proof(token, purpose, self.tokens)
        if proof.channel.address_kind is AddressKind.EMAIL:
            return ProvenAddress(proof, Address.email(proof.sub))
        return ProvenAddress(proof, parse_phone(proof.sub, None, landline_too=True))

    def of_a_login(self, token: str) -> ProvenAddress:
        proven = self.read(token, "log_in")
        kind = "phone" if proven.address.is_phone else "email"
        if kind not in self.policy.code_login:
            detail = f"The policy's accounts.code_login does not list {kind}. Use the password."
            raise RefusedError(
                Refusal.PROOF_INVALID, detail, reason="proof:code_login_off"
            ).showing("code_login_off")
        return proven

    def spending(
        self, proofs: Sequence[ProvenAddress], account: Account, caller: Caller, use: str
    ) -> list[Put]:
        """Make the writes that spend the proofs, after seeing that they have not been.

        A retry under one Idempotency-Key may spend them again for the same use, unless the
        account's sessions have been ended since.
        """
        spender = self._spender(account, caller, use)
        if any(self.table.get(p.proof.key).get("spender", spender) != spender for p in proofs):
            detail = "This proof has been used. Verify the address again."
            raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:used")
        return [proven.proof.spending(spender) for proven in proofs]

    def is_retry(self, proven: ProvenAddress, account: Account, caller: Caller, use: str) -> bool:
        return self.table.get(proven.proof.key).get("spender") == self._spender(
            account, caller, use
        )

    def _spender(self, account: Account, caller: Caller, use: str) -> str:
        key, epoch = caller.idempotency_key, str(account.epoch)
        return self.root.digest("proof-use", key, use, account.id, epoch) if key else new_marker()
