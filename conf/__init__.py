"""The packaged Hydra configuration; every default of a study is written here."""
