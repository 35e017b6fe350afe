"""How text spells numbers and dates."""
