"""Videos in, arrays out: decoding, motion, selection and the bank."""
