# One row for each policy, and a model of its claims' cost:
#   dq prepare tasks/prepare.yaml
name: policy-features

datasets:
  - name: by_policy
    from: ../sample_data/refined_claims.csv
    steps:
      - window: {column: reported_date, from: 2025-01-01, until: 2025-04-01}
      - fill: {cost_of_repair: median}
      - derive: {kind: lower(claim_type)}
      - pivot: {by: policy_id, column: kind, prefix: n_, totals: {cost: sum(cost_of_repair)}}

  - name: features
    from: ../sample_data/policies.csv
    steps:
      - select: [policy_id, region, premium]
      - join: {table: by_policy, key: policy_id}
      - fill: {cost: 0, "n_*": 0}
      - derive:
          loss_ratio: cost / premium
          risk: {if: loss_ratio > 3, then: high, else: low}
      - encode: region
      - rescale: premium
    tests:
      - {method: unique, column: policy_id, expect: {count: 400}}
      - {method: range, column: loss_ratio, range: [0, null]}
    output: ../.dq/policy_features.csv

  - name: cost_model
    from: features
    steps:
      - regress: {target: cost, columns: ["n_*", premium]}
    output: ../.dq/cost_model.csv
