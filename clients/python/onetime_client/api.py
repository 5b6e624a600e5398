"""The operations that take a key. `make generate` writes this from openapi.json."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypedDict, Unpack

from onetime_client.calling import Caller, CallOptions, segment
from onetime_client.steps import Listing, Operation, Pages, Steps


class Operations(Caller):
    @Operation
    def send_code(self, **fields: Unpack[SendCodeFields]) -> Steps[CodeSent]:
        """Send a one-time code by SMS, call, WhatsApp, KakaoTalk or e-mail."""
        return self._call("POST", "/v1/codes", fields, "verification_id")

    @Operation
    def check_code(self, **fields: Unpack[CheckCodeFields]) -> Steps[Verified]:
        """Check a code and get a signed proof."""
        return self._call("POST", "/v1/codes/check", fields, "proof", about="code", is_guess=True)

    @Operation
    def consume_proof(self, **fields: Unpack[ConsumeProofFields]) -> Steps[Proven]:
        """Verify a proof and spend it, so that it cannot be used again."""
        return self._call("POST", "/v1/admin/proofs/consume", fields, "channel")

    @Operation
    def confirm_link(self, **fields: Unpack[ConfirmLinkFields]) -> Steps[Confirmation]:
        """Confirm a link, with a password if it sets one."""
        return self._call("POST", "/v1/links/confirm", fields, "status")

    @Operation
    def resend_link(self, **fields: Unpack[ResendLinkFields]) -> Steps[Accepted]:
        """Mail a new link to a sign-up or an invitation that is not yet confirmed."""
        return self._call("POST", "/v1/links/resend", fields)

    @Operation
    def create_link(self, **fields: Unpack[CreateLinkFields]) -> Steps[LinkCreated]:
        """Mail a link for one of your own users."""
        return self._call("POST", "/v1/admin/links", fields, "link_id")

    @Operation
    def get_link(self, link_id: str, **fields: Unpack[CallOptions]) -> Steps[LinkStatus]:
        """See how a link for one of your own users stands."""
        return self._call("GET", f"/v1/admin/links/{segment(link_id)}", fields, "link_id")

    @Operation
    def sign_up(self, **fields: Unpack[SignUpFields]) -> Steps[Accepted]:
        """Sign up with an e-mail address. The password is chosen when confirming."""
        return self._call("POST", "/v1/accounts", fields)

    @Operation
    def create_account(self, **fields: Unpack[CreateAccountFields]) -> Steps[AccountView]:
        """Create an account, or invite its owner."""
        return self._call("POST", "/v1/admin/accounts", fields, "account_id")

    @Listing
    def list_accounts(self, **fields: Unpack[ListAccountsFields]) -> Pages[ListedAccount]:
        """List the accounts."""
        return self._pages("/v1/admin/accounts", {"limit": 1000, **fields})

    @Operation
    def get_account(self, account_id: str, **fields: Unpack[CallOptions]) -> Steps[AccountView]:
        """Get an account."""
        return self._call("GET", f"/v1/admin/accounts/{segment(account_id)}", fields, "account_id")

    @Operation
    def update_account(
        self, account_id: str, **fields: Unpack[UpdateAccountFields]
    ) -> Steps[AccountView]:
        """Suspend or reinstate an account, or set its addresses and its phone login."""
        return self._call(
            "PATCH", f"/v1/admin/accounts/{segment(account_id)}", fields, "account_id"
        )

    @Operation
    def delete_account(self, account_id: str, **fields: Unpack[CallOptions]) -> Steps[None]:
        """Delete an account with its personal data, and free its logins."""
        return self._call("DELETE", f"/v1/admin/accounts/{segment(account_id)}", fields)

    @Operation
    def secure_account(
        self, account_id: str, **fields: Unpack[SecureAccountFields]
    ) -> Steps[AccountView]:
        """End an account's password, sessions and links, and put its settled addresses back."""
        return self._call(
            "POST", f"/v1/admin/accounts/{segment(account_id)}/secure", fields, "account_id"
        )

    @Operation
    def log_in(self, **fields: Unpack[LogInFields]) -> Steps[Session]:
        """Log in with a password, a temporary password, a proof or a passkey."""
        return self._call("POST", "/v1/sessions", fields, "token", is_guess=True)

    @Operation
    def recover_by_sms(self, **fields: Unpack[RecoverBySmsFields]) -> Steps[Accepted]:
        """Text a temporary password, if the login and the phone number match."""
        return self._call("POST", "/v1/recovery/sms", fields, about="recovery")

    @Operation
    def recover_by_email(self, **fields: Unpack[RecoverByEmailFields]) -> Steps[Accepted]:
        """Mail a link that resets the password."""
        return self._call("POST", "/v1/recovery/email", fields)

    @Listing
    def list_sessions(
        self, account_id: str, **fields: Unpack[ListSessionsFields]
    ) -> Pages[SessionView]:
        """List an account's open sessions, latest login first."""
        return self._pages(
            f"/v1/admin/accounts/{segment(account_id)}/sessions", {"limit": 1000, **fields}
        )

    @Operation
    def end_sessions(self, account_id: str, **fields: Unpack[CallOptions]) -> Steps[None]:
        """End all of an account's sessions. Its password and passkeys still log in."""
        return self._call("DELETE", f"/v1/admin/accounts/{segment(account_id)}/sessions", fields)

    @Operation
    def end_session(
        self, account_id: str, session_id: str, **fields: Unpack[CallOptions]
    ) -> Steps[None]:
        """End one of an account's sessions."""
        return self._call(
            "DELETE",
            f"/v1/admin/accounts/{segment(account_id)}/sessions/{segment(session_id)}",
            fields,
        )

    @Operation
    def add_authenticator(self, **fields: Unpack[AddAuthenticatorFields]) -> Steps[Enrolment]:
        """Get a new secret for a subject's app. It counts from its first right code."""
        return self._call("POST", "/v1/admin/authenticators", fields, "secret")

    @Operation
    def check_authenticator(
        self, **fields: Unpack[CheckAuthenticatorFields]
    ) -> Steps[CodeAccepted]:
        """Check a code from a subject's app, or a backup code."""
        return self._call(
            "POST",
            "/v1/admin/authenticators/check",
            fields,
            "backup_codes_left",
            about="app",
            is_guess=True,
        )

    @Operation
    def remove_authenticator(self, **fields: Unpack[RemoveAuthenticatorFields]) -> Steps[None]:
        """Remove the authenticator of a subject or an account, and its backup codes."""
        return self._call("POST", "/v1/admin/authenticators/remove", fields)

    @Operation
    def offer_passkey(self, **fields: Unpack[OfferPasskeyFields]) -> Steps[Options]:
        """Get the options for making a subject's passkey."""
        return self._call("POST", "/v1/admin/passkeys/options", fields, "options")

    @Operation
    def add_passkey(self, **fields: Unpack[AddPasskeyFields]) -> Steps[PasskeyView]:
        """Add the passkey that was made for a subject."""
        return self._call("POST", "/v1/admin/passkeys", fields, "id")

    @Listing
    def list_passkeys(self, **fields: Unpack[ListPasskeysFields]) -> Pages[PasskeyView]:
        """List a subject's passkeys, oldest first."""
        return self._pages("/v1/admin/passkeys", fields)

    @Operation
    def check_passkey(self, **fields: Unpack[CheckPasskeyFields]) -> Steps[PasskeyAccepted]:
        """Check a passkey's answer, and learn its subject."""
        return self._call("POST", "/v1/admin/passkeys/check", fields, "subject", is_guess=True)

    @Operation
    def remove_passkeys(self, **fields: Unpack[RemovePasskeysFields]) -> Steps[None]:
        """Remove one or all passkeys of a subject or an account. An account's sessions end too."""
        return self._call("POST", "/v1/admin/passkeys/remove", fields)

    @Operation
    def create_campaign(self, **fields: Unpack[CreateCampaignFields]) -> Steps[CampaignView]:
        """Create a campaign, with codes long enough for its size."""
        return self._call("POST", "/v1/admin/campaigns", fields, "id")

    @Listing
    def list_campaigns(self, **fields: Unpack[ListCampaignsFields]) -> Pages[CampaignView]:
        """List the campaigns, with their totals."""
        return self._pages("/v1/admin/campaigns", {"limit": 1000, **fields})

    @Operation
    def get_campaign(self, campaign_id: str, **fields: Unpack[CallOptions]) -> Steps[CampaignView]:
        """Get a campaign and its totals."""
        return self._call("GET", f"/v1/admin/campaigns/{segment(campaign_id)}", fields, "id")

    @Operation
    def update_campaign(
        self, campaign_id: str, **fields: Unpack[UpdateCampaignFields]
    ) -> Steps[CampaignView]:
        """Pause, resume, schedule or extend a campaign."""
        return self._call("PATCH", f"/v1/admin/campaigns/{segment(campaign_id)}", fields, "id")

    @Operation
    def issue_codes(self, campaign_id: str, **fields: Unpack[IssueCodesFields]) -> Steps[NewCodes]:
        """Issue up to 1,000 codes. Send an Idempotency-Key, so that a retry gets the same ones."""
        return self._call(
            "POST", f"/v1/admin/campaigns/{segment(campaign_id)}/codes", fields, "codes"
        )

    @Operation
    def revoke_code(self, **fields: Unpack[RevokeCodeFields]) -> Steps[Revoked]:
        """Stop a redeem code from being used again."""
        return self._call("POST", "/v1/admin/redeem-codes/revoke", fields, "campaign")

    @Operation
    def preview_code(self, **fields: Unpack[PreviewCodeFields]) -> Steps[Offer]:
        """Get the verdict that redeeming a code would get, and spend nothing."""
        return self._call("POST", "/v1/redemptions/preview", fields, "campaign", is_guess=True)

    @Operation
    def redeem_code(self, **fields: Unpack[RedeemCodeFields]) -> Steps[Redemption]:
        """Redeem or hold a code, for a session's account or, with an API key, for a subject."""
        return self._call("POST", "/v1/redemptions", fields, "campaign", is_guess=True)

    @Operation
    def commit_redemption(
        self, redemption_id: str, **fields: Unpack[CommitRedemptionFields]
    ) -> Steps[Redemption]:
        """Grant a held redemption. A repeat grants nothing more."""
        return self._call(
            "POST", f"/v1/admin/redemptions/{segment(redemption_id)}/commit", fields, "campaign"
        )

    @Operation
    def cancel_redemption(
        self, redemption_id: str, **fields: Unpack[CallOptions]
    ) -> Steps[Redemption]:
        """End a hold, and give its use back. A redemption that has been granted stands."""
        return self._call(
            "POST", f"/v1/admin/redemptions/{segment(redemption_id)}/cancel", fields, "campaign"
        )

    @Operation
    def release_redemption(
        self, redemption_id: str, **fields: Unpack[ReleaseRedemptionFields]
    ) -> Steps[Redemption]:
        """Give back a redemption's use, even if it was granted. To give up a hold, cancel it."""
        return self._call(
            "POST", f"/v1/admin/redemptions/{segment(redemption_id)}/release", fields, "campaign"
        )

    @Operation
    def look_up(self, **fields: Unpack[LookUpFields]) -> Steps[Findings]:
        """Look up an address, a login or a redeem code, for support."""
        return self._call("POST", "/v1/admin/lookup", fields, "correlation_id")

    @Operation
    def get_status(self, **fields: Unpack[GetStatusFields]) -> Steps[Status]:
        """Check that the stack answers, and see its version and what its policy leaves open."""
        return self._call("GET", "/v1/admin/status", fields, "version")

    @Listing
    def get_stats(self, **fields: Unpack[GetStatsFields]) -> Pages[DayCounts]:
        """Get the counts of messages by day, channel, country and provider."""
        return self._pages("/v1/admin/stats", {"limit": 1000, **fields})

    @Operation
    def get_key(self, **fields: Unpack[CallOptions]) -> Steps[OwnKey]:
        """Get the name and the scopes of the key that asks."""
        return self._call("GET", "/v1/admin/key", fields, "name")

    @Operation
    def erase_address(self, **fields: Unpack[EraseAddressFields]) -> Steps[Erased]:
        """Erase what is held about an address, and name the accounts that still have it."""
        return self._call("POST", "/v1/admin/erasures", fields, "to")

    @Operation
    def create_block(self, **fields: Unpack[CreateBlockFields]) -> Steps[BlockView]:
        """Stop messages on a channel, or to a country, a number prefix or a mail domain."""
        return self._call("POST", "/v1/admin/blocks", fields, "id")

    @Listing
    def list_blocks(self, **fields: Unpack[ListBlocksFields]) -> Pages[BlockView]:
        """List the blocks, the empty allowances, the spent budgets and any surge."""
        return self._pages("/v1/admin/blocks", {"limit": 1000, **fields})

    @Operation
    def lift_block(self, block_id: str, **fields: Unpack[CallOptions]) -> Steps[None]:
        """Lift a block, or refill an allowance that is empty."""
        return self._call("DELETE", f"/v1/admin/blocks/{segment(block_id)}", fields)

    @Operation
    def start_surge(self, **fields: Unpack[StartSurgeFields]) -> Steps[BlockView]:
        """Multiply the budgets and the allowances for some hours."""
        return self._call("POST", "/v1/admin/surge", fields, "id")

    @Operation
    def end_surge(self, **fields: Unpack[CallOptions]) -> Steps[None]:
        """End the surge, if there is one."""
        return self._call("DELETE", "/v1/admin/surge", fields)

    @Operation
    def report_delivery(self, **fields: Unpack[ReportDeliveryFields]) -> Steps[None]:
        """Report what became of a message that your own function accepted."""
        return self._call("POST", "/v1/admin/delivery-reports", fields)


class Accepted(TypedDict):
    status: NotRequired[Literal["accepted"]]


class AccountReport(TypedDict):
    account_id: str
    status: Literal["PENDING_EMAIL_VERIFICATION", "ACTIVE", "SUSPENDED"]
    username: str | None
    email: str | None
    pending_email: str | None
    phone: str | None
    phone_login: bool
    brand: NotRequired[str]
    has_password: bool
    has_authenticator: bool
    has_passkey: bool
    claims: NotRequired[dict[str, Any] | None]
    email_settles_at: NotRequired[str | None]
    phone_settles_at: NotRequired[str | None]
    earlier_email: NotRequired[str | None]
    earlier_phone: NotRequired[str | None]
    authenticator: AuthenticatorReport | None
    passkeys: list[PasskeyView]
    temporary_password: TemporaryPasswordState | None
    recovers_by: list[Literal["sms", "voice", "whatsapp", "alimtalk", "email"]]


class AccountView(TypedDict):
    account_id: str
    status: Literal["PENDING_EMAIL_VERIFICATION", "ACTIVE", "SUSPENDED"]
    username: str | None
    email: str | None
    pending_email: str | None
    phone: str | None
    phone_login: bool
    brand: NotRequired[str]
    has_password: bool
    has_authenticator: bool
    has_passkey: bool
    claims: NotRequired[dict[str, Any] | None]
    email_settles_at: NotRequired[str | None]
    phone_settles_at: NotRequired[str | None]
    earlier_email: NotRequired[str | None]
    earlier_phone: NotRequired[str | None]


class AddAuthenticatorFields(CallOptions):
    brand: NotRequired[str | None]
    subject: str
    label: str


class AddPasskeyFields(CallOptions):
    subject: str
    credential: dict[str, Any]
    name: NotRequired[str | None]


class AuthenticatorReport(TypedDict):
    confirmed_at: str | None
    awaits_confirmation: bool
    backup_codes_left: int
    misses: int
    wait: int


class Binding(TypedDict):
    subject: NotRequired[str | None]
    order_id: NotRequired[str | None]


class BlockInForce(TypedDict):
    target: str
    until: str | None


class BlockView(TypedDict):
    id: str
    kind: Literal["block", "allowance", "budget", "surge"]
    target: str
    lane: NotRequired[Literal["public", "backend"] | None]
    country: NotRequired[str | None]
    covers: NotRequired[dict[str, Literal["all", "part", "perhaps_part"]]]
    channel: NotRequired[Literal["sms", "email"] | None]
    period: NotRequired[Literal["hour", "day"] | None]
    factor: NotRequired[int | None]
    since: str
    until: str | None


class BudgetSizes(TypedDict):
    sms_per_hour: int
    sms_per_day: int
    mails_per_hour: int
    by_country: dict[str, CountryBudget]


class CampaignView(TypedDict):
    id: str
    benefit: Any
    starts_at: str | None
    expires_at: str
    size: int
    bound: bool
    method: Literal["random", "ff1", "chosen"]
    length: int | None
    alphabet: Literal["base36", "unambiguous"]
    max_uses: int
    max_per_subject: int | None
    min_guess_odds: int
    guess_odds: int | None
    paused: bool
    state: Literal["scheduled", "running", "paused", "ended"]
    remaining: int
    issued: int
    held: int
    redeemed: int
    released: int


class CheckAuthenticatorFields(CallOptions):
    subject: str
    code: str


class CheckCodeFields(CallOptions):
    captcha_token: NotRequired[str | None]
    verification_id: NotRequired[str | None]
    code: str
    channel: NotRequired[Literal["sms", "voice", "whatsapp", "alimtalk", "email"] | None]
    to: NotRequired[str | None]
    purpose: NotRequired[str | None]
    country: NotRequired[str | None]


class CheckPasskeyFields(CallOptions):
    credential: dict[str, Any]


class CodeAccepted(TypedDict):
    backup_codes: NotRequired[list[str] | None]
    backup_codes_left: int


class CodeSent(TypedDict):
    verification_id: str
    status_token: str
    to: str
    reference: str
    code_length: int
    expires_in: int
    resend_in: int
    other_channel_in: int | None
    sends_left: int
    attempts_left: int
    delivery: Literal["accepted", "unconfirmed"]
    other_channels: list[Literal["sms", "voice", "whatsapp", "alimtalk", "email"]]


class CodeState(TypedDict):
    sent_at: str
    wrong_guesses: int
    last_guess_at: str | None
    confirmed_at: str | None
    state: Literal["live", "used", "expired", "attempts_exceeded", "canceled", "approved"]
    reference: str
    lane: Literal["public", "token", "backend"]
    purpose: str
    length: int
    attempts_left: int
    expires_at: str


class CodeUse(TypedDict):
    sent_at: str
    wrong_guesses: int
    last_guess_at: str | None
    confirmed_at: str | None


class CommitRedemptionFields(CallOptions):
    order_id: NotRequired[str | None]


class Conclusion(TypedDict):
    tone: Literal["good", "neutral", "warning", "bad"]
    text: str
    next_step: str
    about: NotRequired[str | None]
    at: NotRequired[str | None]
    see: NotRequired[Literal["blocks", "campaigns"] | None]


class ConfirmLinkFields(CallOptions):
    captcha_token: NotRequired[str | None]
    token: str
    password: NotRequired[str | None]


class Confirmation(TypedDict):
    status: Literal["VERIFIED", "ALREADY_VERIFIED", "EXPIRED_REISSUE_AVAILABLE"]
    device_token: NotRequired[str | None]
    account_id: NotRequired[str | None]
    return_url: NotRequired[str | None]


class ConsumeProofFields(CallOptions):
    proof: str
    purpose: str
    reference: NotRequired[str | None]


class CountryBudget(TypedDict):
    per_hour: int
    per_day: int


class CreateAccountFields(CallOptions):
    brand: NotRequired[str | None]
    locale: NotRequired[str | None]
    account_id: NotRequired[str | None]
    username: NotRequired[str | None]
    email: NotRequired[str | None]
    email_verified: NotRequired[bool]
    phone: NotRequired[str | None]
    phone_login: NotRequired[bool]
    country: NotRequired[str | None]
    password: NotRequired[str | None]
    password_hash: NotRequired[str | None]
    totp_secret: NotRequired[str | None]
    claims: NotRequired[dict[str, Any] | None]
    imported: NotRequired[Literal["once", "again"] | None]
    status: NotRequired[Literal["PENDING_EMAIL_VERIFICATION", "ACTIVE", "SUSPENDED"] | None]


class CreateBlockFields(CallOptions):
    target: str
    seconds: NotRequired[int | None]


class CreateCampaignFields(CallOptions):
    id: str
    benefit: Any
    starts_at: NotRequired[str | None]
    expires_at: str
    size: int
    bound: NotRequired[bool]
    method: NotRequired[Literal["random", "ff1", "chosen"]]
    length: NotRequired[int | None]
    alphabet: NotRequired[Literal["base36", "unambiguous"]]
    max_uses: NotRequired[int]
    max_per_subject: NotRequired[int | None]
    min_guess_odds: NotRequired[int]


class CreateLinkFields(CallOptions):
    brand: NotRequired[str | None]
    locale: NotRequired[str | None]
    to: str
    subject: str
    purpose: NotRequired[str]
    return_url: NotRequired[str | None]


class DayCounts(TypedDict):
    day: str
    channel: Literal["sms", "voice", "whatsapp", "alimtalk", "email"]
    country: str | None
    provider: str | None
    sent: int
    confirmed: int
    undelivered: int | None
    refused: dict[str, int]


class Enrolment(TypedDict):
    secret: str
    uri: str
    qr_svg: str


class EraseAddressFields(CallOptions):
    to: str
    country: NotRequired[str | None]


class Erased(TypedDict):
    to: str
    removed: Removed
    accounts: list[str]


class Findings(TypedDict):
    correlation_id: str
    account: NotRequired[AccountReport | None]
    accounts: NotRequired[list[AccountReport]]
    more_accounts: NotRequired[bool]
    refused: NotRequired[list[RefusedRequests]]
    recipients: NotRequired[list[RecipientReport]]
    redeem_code: NotRequired[RedeemCodeReport | None]
    authenticator: NotRequired[AuthenticatorReport | None]
    passkeys: NotRequired[list[PasskeyView]]
    sessions: NotRequired[list[SessionView]]
    story: NotRequired[Story | None]


class GetStatsFields(CallOptions):
    cursor: NotRequired[str]
    limit: NotRequired[int]
    days: NotRequired[int]


class GetStatusFields(CallOptions):
    probe: NotRequired[bool]


class Happening(TypedDict):
    at: str
    tone: Literal["good", "neutral", "warning", "bad"]
    text: str
    facts: NotRequired[dict[str, str]]


class HeldBack(TypedDict):
    lane: Literal["public", "token", "backend"]
    reason: str
    wait: int


class IssueCodesFields(CallOptions):
    count: NotRequired[int | None]
    bindings: NotRequired[list[Binding] | None]
    codes: NotRequired[list[str] | None]
    limits: NotRequired[list[Limits] | None]
    closed: NotRequired[list[str] | None]
    keep_revoked: NotRequired[bool]


class Limits(TypedDict):
    starts_at: NotRequired[str | None]
    expires_at: NotRequired[str | None]
    max_uses: NotRequired[int | None]


class LinkCreated(TypedDict):
    link_id: str
    to: str


class LinkReport(TypedDict):
    link_id: str
    kind: Literal[
        "team", "sign_up", "activation", "change_email", "reset", "provisional_reset", "take_back"
    ]
    issued_at: str
    expires_at: str
    confirmed_at: str | None
    works: bool


class LinkStatus(TypedDict):
    link_id: str
    status: Literal["pending", "confirmed", "expired", "superseded"]
    delivery: Literal["queued", "accepted", "delivered", "failed"]
    subject: str
    to: str
    purpose: str


class ListAccountsFields(CallOptions):
    cursor: NotRequired[str]
    limit: NotRequired[int]


class ListBlocksFields(CallOptions):
    cursor: NotRequired[str]
    limit: NotRequired[int]


class ListCampaignsFields(CallOptions):
    cursor: NotRequired[str]
    limit: NotRequired[int]


class ListPasskeysFields(CallOptions):
    subject: str


class ListSessionsFields(CallOptions):
    cursor: NotRequired[str]
    limit: NotRequired[int]


class ListedAccount(TypedDict):
    account_id: str
    status: Literal["PENDING_EMAIL_VERIFICATION", "ACTIVE", "SUSPENDED"]
    username: str | None
    email: str | None
    pending_email: str | None
    phone: str | None
    phone_login: bool
    brand: NotRequired[str]
    has_password: bool
    has_authenticator: bool
    has_passkey: bool
    claims: NotRequired[dict[str, Any] | None]
    email_settles_at: NotRequired[str | None]
    phone_settles_at: NotRequired[str | None]
    earlier_email: NotRequired[str | None]
    earlier_phone: NotRequired[str | None]
    email_verified: bool
    locale: str | None
    created_at: str


class LogInFields(CallOptions):
    captcha_token: NotRequired[str | None]
    login: NotRequired[str | None]
    country: NotRequired[str | None]
    password: NotRequired[str | None]
    proof: NotRequired[str | None]
    passkey: NotRequired[dict[str, Any] | None]
    code: NotRequired[str | None]
    device_token: NotRequired[str | None]
    device_tokens: NotRequired[list[str] | None]


class LookUpFields(CallOptions):
    to: NotRequired[str | None]
    country: NotRequired[str | None]
    login: NotRequired[str | None]
    redeem_code: NotRequired[str | None]
    subject: NotRequired[str | None]
    explain: NotRequired[bool]


class NewCode(TypedDict):
    code: str
    subject: NotRequired[str | None]
    order_id: NotRequired[str | None]


class NewCodes(TypedDict):
    codes: list[NewCode]
    revoked: NotRequired[int | None]


class Offer(TypedDict):
    campaign: str
    benefit: Any


class OfferPasskeyFields(CallOptions):
    subject: str
    label: str


class Options(TypedDict):
    options: dict[str, Any]
    expires_in: int
    user_handle_prefix: str


class OwnKey(TypedDict):
    name: str
    scopes: list[str]
    stack: str
    expires_at: NotRequired[str | None]


class PasskeyAccepted(TypedDict):
    subject: str
    id: str


class PasskeyView(TypedDict):
    id: str
    name: str | None
    credential_id: str
    created_at: str
    last_used_at: str | None
    counter: int
    backup_eligible: bool
    backed_up: bool


class PreviewCodeFields(CallOptions):
    captcha_token: NotRequired[str | None]
    code: str
    campaign: NotRequired[str | None]
    device_id: NotRequired[str | None]
    subject: NotRequired[str | None]
    order_id: NotRequired[str | None]
    session_id: NotRequired[str | None]
    hold_for: NotRequired[int | None]
    explain: NotRequired[bool]


class Proven(TypedDict):
    channel: Literal["sms", "voice", "whatsapp", "alimtalk", "email"]
    to: str
    purpose: str
    brand: str
    reference: str | None
    about: str | None


class ProviderView(TypedDict):
    name: str
    kind: str
    options: dict[str, Any]


class RecipientReport(TypedDict):
    signing_up: bool
    links: list[LinkReport]
    more_links: bool
    waiting: int
    next_due_at: str | None
    open_channels: list[Literal["sms", "voice", "whatsapp", "alimtalk", "email"]]
    blocks: list[BlockInForce]
    sends: list[SentMessage]
    refused: list[RefusedRequests]
    code: CodeState | None
    codes: list[CodeState]
    replaced_codes: list[CodeUse]
    earlier_confirmations: list[str]
    resend_in: int
    held_back: HeldBack | None
    to: str
    channel: Literal["sms", "voice", "whatsapp", "alimtalk", "email"]
    correlation_id: str


class RecoverByEmailFields(CallOptions):
    brand: NotRequired[str | None]
    locale: NotRequired[str | None]
    captcha_token: NotRequired[str | None]
    login: str
    country: NotRequired[str | None]


class RecoverBySmsFields(CallOptions):
    brand: NotRequired[str | None]
    locale: NotRequired[str | None]
    captcha_token: NotRequired[str | None]
    login: str
    phone: str
    country: NotRequired[str | None]


class RedeemCodeFields(CallOptions):
    captcha_token: NotRequired[str | None]
    code: str
    campaign: NotRequired[str | None]
    device_id: NotRequired[str | None]
    subject: NotRequired[str | None]
    order_id: NotRequired[str | None]
    session_id: NotRequired[str | None]
    hold_for: NotRequired[int | None]
    explain: NotRequired[bool]


class RedeemCodeReport(TypedDict):
    state: Literal["live", "revoked", "used_up", "expired", "not_started", "paused"]
    campaign: str
    uses: int
    bound: bool
    past_its_own_end: bool
    redemptions: list[RedemptionReport]
    more_redemptions: bool


class Redemption(TypedDict):
    campaign: str
    benefit: Any
    redemption_id: str
    status: Literal["held", "granted", "released"]
    held_until: NotRequired[str | None]


class RedemptionReport(TypedDict):
    redemption_id: str
    at: str
    status: Literal["held", "granted", "released"]
    subject: NotRequired[str | None]
    order_id: NotRequired[str | None]
    held_until: NotRequired[str | None]
    committed_at: NotRequired[str | None]
    released_at: NotRequired[str | None]


class RefusedRequests(TypedDict):
    at: str
    request: str
    code: str | None
    reason: str
    channel: Literal["sms", "voice", "whatsapp", "alimtalk", "email"] | None
    count: int


class ReleaseRedemptionFields(CallOptions):
    subject: NotRequired[str | None]


class RemoveAuthenticatorFields(CallOptions):
    subject: NotRequired[str | None]
    account_id: NotRequired[str | None]


class RemovePasskeysFields(CallOptions):
    subject: NotRequired[str | None]
    account_id: NotRequired[str | None]
    id: NotRequired[str | None]


class Removed(TypedDict):
    codes: NotRequired[int]
    links: NotRequired[int]
    jobs: NotRequired[int]
    sends: NotRequired[int]
    refusals: NotRequired[int]


class ReportDeliveryFields(CallOptions):
    id: str
    outcome: Literal["delivered", "failed"]
    reason: NotRequired[str | None]


class ResendLinkFields(CallOptions):
    brand: NotRequired[str | None]
    locale: NotRequired[str | None]
    captcha_token: NotRequired[str | None]
    email: str


class RevokeCodeFields(CallOptions):
    code: str


class Revoked(TypedDict):
    campaign: str
    uses: int


class RouteView(TypedDict):
    channel: Literal["sms", "voice", "whatsapp", "alimtalk", "email"]
    country: str | None
    providers: list[ProviderView]


class SecureAccountFields(CallOptions):
    remove_authenticator: NotRequired[bool]


class SendCodeFields(CallOptions):
    brand: NotRequired[str | None]
    locale: NotRequired[str | None]
    captcha_token: NotRequired[str | None]
    channel: Literal["sms", "voice", "whatsapp", "alimtalk", "email"]
    to: str
    purpose: NotRequired[str]
    country: NotRequired[str | None]
    recipient_token: NotRequired[str | None]
    trusted: NotRequired[bool]
    reference: NotRequired[str | None]
    about: NotRequired[str | None]


class SentMessage(TypedDict):
    at: str
    kind: str
    channel: Literal["sms", "voice", "whatsapp", "alimtalk", "email"]
    provider: str | None
    provider_id: str | None
    outcome: Literal[
        "accepted", "refused", "unknown", "delayed", "delivered", "failed", "complained"
    ]
    reason: str | None
    link_id: str | None
    topic: str | None


class Session(TypedDict):
    token: str
    expires_in: int
    must_change_password: NotRequired[bool]
    new_account: NotRequired[bool | None]
    refresh_token: NotRequired[str | None]
    device_token: NotRequired[str | None]


class SessionView(TypedDict):
    id: str
    current: bool
    device: str | None
    amr: list[str]
    created_at: str
    last_used_at: str


class SignUpFields(CallOptions):
    brand: NotRequired[str | None]
    locale: NotRequired[str | None]
    captcha_token: NotRequired[str | None]
    email: str


class StartSurgeFields(CallOptions):
    factor: int
    seconds: int


class Status(TypedDict):
    version: str
    policy_digest: str
    migrated: bool
    features: dict[str, bool]
    passkey_domain: str | None
    passkey_origins: list[str]
    sms_recovery: bool
    brands: dict[str, str | None]
    test_recipients_until: list[str]
    routes: list[RouteView]
    unlisted_countries: list[str]
    budgets: BudgetSizes
    refusing: dict[str, str]


class Story(TypedDict):
    as_of: str
    conclusions: list[Conclusion]
    timeline: list[Happening]


class TemporaryPasswordState(TypedDict):
    state: Literal["live", "used", "expired", "attempts_exceeded"]
    issued_at: str
    failures: int
    resend_in: int


class UpdateAccountFields(CallOptions):
    brand: NotRequired[str | None]
    status: NotRequired[Literal["ACTIVE", "SUSPENDED"] | None]
    email: NotRequired[str | None]
    phone: NotRequired[str | None]
    phone_login: NotRequired[bool | None]
    country: NotRequired[str | None]
    pending_email: NotRequired[None]
    claims: NotRequired[dict[str, Any] | None]
    notify: NotRequired[bool]


class UpdateCampaignFields(CallOptions):
    paused: NotRequired[bool | None]
    starts_at: NotRequired[str | None]
    expires_at: NotRequired[str | None]


class Verified(TypedDict):
    proof: str
    channel: Literal["sms", "voice", "whatsapp", "alimtalk", "email"]
    to: str
    purpose: str
    brand: str
    reference: str
    recipient_token: str
