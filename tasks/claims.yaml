# The same tests at two stages of a pipeline, and what must hold between the stages.
#
#   dq run tasks/claims.yaml     measure both stages and record the results
#   dq compare raw refined       hold the recorded results against the agreements
#
# The sample's faults raise warnings only, so both commands exit 0.
name: claims

# Who is told, as Apprise URLs: mailto://..., slack://..., json://... Here, nobody unless it is set.
notify:
  warning: ${ALERT_URL:-}

# Laid under every task. Paths are relative to this file.
defaults:
  execution:
    - {tag: raw, table: ../sample_data/raw_claims.csv}
    - {tag: refined, table: ../sample_data/refined_claims.csv}

tasks:
  - id: claim_id
    definition: {method: unique, column: claim_id}
    alert: warning              # without this, a duplicate would stop the flow with exit 1

  - id: policy
    definition:
      method: reference
      column: policy_id
      references: {table: ../sample_data/policies.csv, column: policy_id}
    alert: warning

  - id: paid
    definition: {method: amount, column: paid}
    expect:
      nulls: 0
      min: {at_least: 0}
      # Two levels: look into a large payment, and stop at an absurd one.
      max: [{at_most: 15000, alert: warning}, {at_most: 500000}]

comparisons:
  # Refining should lose no claim and no money. Any loss warns, and a loss past 5% is an error.
  - testId: paid
    tags: [raw, refined]
    expect: {count: equal, sum: equal}
    alerts:
      - {threshold: 0, alert: warning}
      - {threshold: 5, alert: error}

  # Nor should it add faults. With no `alerts`, any break is an error.
  - testId: claim_id
    tags: [raw, refined]
    expect: {duplicates: nonincreasing}
