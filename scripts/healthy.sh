# shellcheck shell=bash
# Succeeds if this master's API server is ready.
answers https://127.0.0.1:6443/readyz
