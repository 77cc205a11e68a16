// How many of a page of people have a prediction from one of $runs.
// Parameters: page (node ids), runs, optional (whether the stamp alone will do). Columns: people
MATCH (p) WHERE id(p) IN $page
WITH p WHERE p.`<run>` IN $runs AND ($optional OR p.`<value>` IS NOT NULL)
RETURN count(p) AS people
