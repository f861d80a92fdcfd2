"""Other tools' models as policies. Nothing in their files is ever run."""
