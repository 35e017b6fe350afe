"""Tells people what broke and what recovered."""

from dqcli.alerts.delivery import Audience, deliver

__all__ = ["Audience", "deliver"]
