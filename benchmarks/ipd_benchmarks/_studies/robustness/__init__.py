"""Whether a result survives other wordings, labels, languages and personas."""
