"""The stages of extraction as plain functions, from a path to the records that the bank stores."""
