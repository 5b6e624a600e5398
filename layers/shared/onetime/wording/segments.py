"""Whether a text fits one SMS. A second segment doubles the price and can break autofill."""

# 3GPP TS 23.038: the default alphabet, and the characters that take an escape as well.
_GSM = frozenset(
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_GSM_ESCAPED = frozenset("\f^{}\\[~]|€")
_SMS_RETRIEVER_BYTES = 140


def fits(text: str, *, segments: int = 1, for_sms_retriever: bool = False) -> bool:
    if for_sms_retriever and len(text.encode()) > _SMS_RETRIEVER_BYTES:
        return False
    # Each of several segments gives up some room to a header.
    in_gsm, in_utf16 = (160, 70) if segments == 1 else (153 * segments, 67 * segments)
    if set(text) <= _GSM | _GSM_ESCAPED:
        return len(text) + sum(character in _GSM_ESCAPED for character in text) <= in_gsm
    return len(text) + sum(ord(character) > 0xFFFF for character in text) <= in_utf16
