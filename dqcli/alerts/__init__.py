"""Tells people what broke and what recovered."""

from dqcli.alerts.delivery import Audience, send_alerts

__all__ = ["Audience", "send_alerts"]
