"""A frozen policy, and the heads that turn its outputs into actions."""
