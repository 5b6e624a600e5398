"""The proofs that accounts take: to log in, in place of the password, and for an address."""

from collections.abc import Sequence
from dataclasses import dataclass

from onetime.accounts.account import Account
from onetime.addresses.address import Address
from onetime.addresses.parsing import parse_phone
from onetime.codes.proofs import Proof, read_proof
from onetime.codes.state import LOG_IN, generation_key
from onetime.core.caller import Caller
from onetime.core.channels import AddressKind
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.policy import AccountPolicy
from onetime.core.tokens import Tokens
from onetime.passkeys.relying_party import Assertion, PasskeyRefusedError, RelyingParty
from onetime.storage.table import Table, new_marker
from onetime.storage.writes import Put


@dataclass(frozen=True)
class ProvenAddress:
    proof: Proof
    address: Address


Evidence = ProvenAddress | Assertion
"""What an owner shows besides a password. Each works once."""


def addresses_in(shown: Sequence[Evidence]) -> list[Address]:
    return [each.address for each in shown if isinstance(each, ProvenAddress)]


@dataclass(frozen=True)
class AccountProofs:
    """Reads and spends proofs. A bad one is PROOF_INVALID; a bad passkey, INVALID_CREDENTIALS."""

    tokens: Tokens
    party: RelyingParty
    table: Table
    policy: AccountPolicy
    root: RootKey

    def read(self, token: str, purpose: str) -> ProvenAddress:
        proof = read_proof(token, purpose, self.tokens)
        if proof.channel.address_kind is AddressKind.EMAIL:
            return ProvenAddress(proof, Address.email(proof.sub))
        return ProvenAddress(proof, parse_phone(proof.sub, None, landline_too=True))

    def of_a_login(self, token: str) -> ProvenAddress:
        proven = self.read(token, LOG_IN)
        kind = "phone" if proven.address.is_phone else "email"
        if kind not in self.policy.code_login:
            detail = f"The policy's accounts.code_login does not list {kind}. Use the password."
            raise RefusedError(
                Refusal.PROOF_INVALID, detail, reason="proof:code_login_off"
            ).showing("code_login_off")
        return proven

    def spending(
        self, shown: Sequence[Evidence], account: Account, caller: Caller, use: str
    ) -> list[Put]:
        """Make the writes that spend the proofs, or refuse a proof that is used or has ended.

        A retry under one Idempotency-Key may spend them again for the same use, unless the
        account's sessions have been ended since. Read the account before calling this: whatever
        ends a proof later also changes the account, so saving it fails.
        """
        spender = self._spender(account, caller, use)
        writes = []
        for each in shown:
            if isinstance(each, ProvenAddress):
                writes.append(self._spending_proof(each, spender))
            elif each.passkey.id not in account.passkeys:
                raise PasskeyRefusedError(
                    "passkey_of_another", "This is not this account's passkey."
                )
            elif self.party.spent_at(each, spender) is None:
                writes.append(each.challenge.spending(spender, account.now))
        return writes

    def _spending_proof(self, proven: ProvenAddress, spender: str) -> Put:
        proof, ended = proven.proof, generation_key(proven.address.id(self.root))
        items = self.table.get_all([proof.key, ended])
        if items[proof.key].get("spender", spender) != spender:
            detail = "This proof has been used. Verify the address again."
            raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:used")
        if (
            proof.purpose == LOG_IN
            and items[ended].get("version", proof.generation) != proof.generation
        ):
            detail = "The account has changed since this code was sent. Ask for a new one."
            raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:ended")
        return proof.spending(spender)

    def _spender(self, account: Account, caller: Caller, use: str) -> str:
        key, epoch = caller.idempotency_key, str(account.epoch)
        # Two copies of a first login draw different account ids, so a login leaves the id out.
        whose = "" if use == LOG_IN else account.id
        return self.root.digest("proof-use", key, use, whose, epoch) if key else new_marker()
