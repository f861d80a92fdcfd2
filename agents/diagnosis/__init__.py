"""Why a run is not learning: rules that read its evidence, and the settings that they suggest."""
