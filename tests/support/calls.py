"""Names for the calls that tests inject faults into, so that a new call in a flow moves none."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Named:
    action: str
    """How its action starts."""
    containing: bytes = b""
    """What its body holds."""

    def matches(self, call):
        return call.action.startswith(self.action) and self.containing in call.request.get_data()


def _update(containing):
    return Named("dynamodb:UpdateItem", containing)


def _transaction(containing):
    return Named("dynamodb:TransactWriteItems", containing)


READ_BEFORE_SENDING = Named("dynamodb:BatchGetItem")
RESERVE = _transaction(b"SET #lease")
SPEND_BUDGET = _update(b"budget#")
COMMIT_CODE = _update(b"SET #previous")
COMMIT_TRACKED_CODE = _transaction(b"SET #previous")
RELEASE = _transaction(b"REMOVE #lease")
COUNTS_OF_A_SEND = [READ_BEFORE_SENDING, RESERVE, SPEND_BUDGET]
ADD_TO_TOTALS = _transaction(b"#m0 = :yes")

JUDGE_GUESS = _update(b"SET #code.#guesses")
COUNT_REPLAY = _update(b"wrong_replays")
END_VERIFICATION = _update(b"#ended =")
SPEND_PROOF = Named("dynamodb:PutItem", b"proof#")

ANNOUNCE_SHORTAGE = _transaction(b"shortages")
SAVE_BLOCKS = _transaction(b'"blocks"')

CLAIM_JOB = _update(b"SET #claim")
MARK_HANDED_OVER = _transaction(b":notes")
NOTE_BEFORE_SENDING = _transaction(b"sent#")
QUEUE_FOR_LATER = Named("sqs:SendMessage", b"DelaySeconds")
SAVE_LINK = _transaction(b"link#")
RECORD_REPORT = Named("dynamodb:", b"report#")

HOLD_PLACE = Named("dynamodb:", b"#hold = :now")
FREE_PLACE = Named("dynamodb:", b"minus_one")
KEEP_PLACE = Named("dynamodb:", b"REMOVE #hold")
NOTE_GUESS = _update(b"SET #guess")
SWAP_HASH = _update(b"SET #password_hash")
SAVE_ACCOUNT = _transaction(b"account#")
JUDGE_TEMPORARY_PASSWORD = _update(b"#temporary")
ROTATE_REFRESH_TOKEN = _update(b"chain#")

SAVE_CAMPAIGN = _transaction(b"campaign#")
RESERVE_BATCH = _transaction(b"#reserved")
STORE_CODES = _transaction(b"redeem#")
STORE_THE_HUNDREDTH_CODE = _transaction(b'#99"')
NOTE_SPARE_NUMBER = Named("dynamodb:PutItem", b"spare#")
GRANT = _transaction(b"grant#")
REPLACE_CODE = _transaction(b"earlier_origins")
REVOKE = _transaction(b"SET #revoked")
GIVE_BACK_ROOM = _transaction(b"lost#")
SAVE_RECEIPT = _transaction(b"replay#")
SAVE_SID = _transaction(b"sid#")
SETTLE = _transaction(b"redemption#")
POSTPONE_JOB = _update(b"SET #delay")
READ_TAKEN_CODES = Named("dynamodb:BatchGetItem", b"redeem#")
SAVE_AUTHENTICATOR = _transaction(b"authenticator#")
NOTE_REFUSAL = _update(b"refused#")
ERASE_LANE = _transaction(b'"tally"')
NOTE_LINKS_PROVIDER = _transaction(b"SET #provider")
NOTE_LINKS_FATE = _update(b"SET #fate")
SPEND_CHALLENGE = _transaction(b"challenge#")
RENAME_PASSKEY = _transaction(b"SET #name")
COUNT_ENDING = _transaction(b"SET #ended_logins_at")
