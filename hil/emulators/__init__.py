"""Emulated boards, each behind a pyserial port."""
