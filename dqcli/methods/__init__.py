"""The test methods: what each measures, and what it expects by default."""
