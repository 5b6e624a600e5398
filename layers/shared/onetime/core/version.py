"""The version that this code is. The layer has no package metadata to read it from."""

VERSION = "0.3.0"
