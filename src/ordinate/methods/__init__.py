"""The ordination methods: a table in, a labelled result out."""
