// Writes a page of predicted numbers. Ids are reused, so label and key are checked too. A node with no stamp
// but one of these properties holds the user's own value, and is passed over. A key that is a UUID comes as text.
// Parameters: ids, keys, value, low, high, mean, unfamiliar (parallel lists; the last two may be null), run
// Columns: written
UNWIND range(0, size($ids) - 1) AS i
MATCH (p) WHERE id(p) = $ids[i]
WITH p, i
WHERE p:`<label>` AND (p.`<key>` = $keys[i] OR toStringOrNull(p.`<key>`) = $keys[i])
  AND (p.`<run>` IS NOT NULL OR coalesce(p.`<value>`, p.`<low>`, p.`<high>`, p.`<mean>`, p.`<unfamiliar>`) IS NULL)
SET p.`<value>` = $value[i], p.`<low>` = $low[i], p.`<high>` = $high[i], p.`<mean>` = $mean[i],
  p.`<unfamiliar>` = $unfamiliar[i], p.`<run>` = $run
RETURN count(p) AS written
