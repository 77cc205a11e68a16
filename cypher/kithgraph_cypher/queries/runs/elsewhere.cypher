// The runs that predicted a target for other labels, whose predictions are not this run's to remove.
// Parameters: target, labels. Columns: id, current
MATCH (r:KithRun {target: $target})
WHERE none(label IN r.labels WHERE label IN $labels)
RETURN r.id AS id, r.current AS current
