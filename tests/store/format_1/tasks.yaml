name: claims
notify: {error: "json://alerts.invalid/pager"}
tasks:
  - id: rows
    definition: {method: amount, column: v, metrics: [sum]}
    execution: [{tag: raw, table: raw.csv}, {tag: refined, table: refined.csv}]
  - id: key
    definition: {method: unique, table: keys.csv, column: id}
    execution: {tag: keys}
  - id: filled
    definition: {method: complete, table: keys.csv, column: email}
    execution: {tag: filled}
  - id: cast
    definition: {method: rule, table: keys.csv, holds: cast(email as int) > 0}
    execution: {tag: cast}
  - id: new
    definition: {method: complete, table: new.csv, column: v}
    execution: {tag: new, load: {type: latest, watermark: id}}
comparisons:
  - {testId: rows, tags: [raw, refined], expect: {count: equal}}
