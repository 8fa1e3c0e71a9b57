"""Decoding constraints for the tiny random models."""


def reject_end_token(text, is_end):
    return not is_end and "<" not in text
