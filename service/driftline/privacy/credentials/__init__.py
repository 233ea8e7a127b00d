"""API keys, tokens and passwords."""

from driftline.privacy.credentials import api_keys, commands, passwords, tokens

DETECTORS = (*tokens.DETECTORS, *api_keys.DETECTORS, *passwords.DETECTORS, *commands.DETECTORS)
