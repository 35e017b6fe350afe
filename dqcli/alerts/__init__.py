"""Tells people what broke and what recovered."""

from dqcli.alerts.delivery import Audience, deliver, send_alerts

__all__ = ["Audience", "deliver", "send_alerts"]
