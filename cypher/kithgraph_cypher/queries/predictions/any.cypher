// Writes a page of predictions of any shape, with the checks of predictions/numbers, which is quicker.
// Parameters: ids, keys, rows (parallel lists; a row is a map of properties), run. Columns: written
UNWIND range(0, size($ids) - 1) AS i
MATCH (p) WHERE id(p) = $ids[i]
WITH p, i
WHERE p:`<label>` AND (p.`<key>` = $keys[i] OR toStringOrNull(p.`<key>`) = $keys[i])
  AND (p.`<run>` IS NOT NULL OR all(name IN keys($rows[i]) WHERE p[name] IS NULL))
SET p += $rows[i], p.`<run>` = $run
RETURN count(p) AS written
