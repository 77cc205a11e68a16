// Sample people whose salary and department were both missing, with their predictions.
// Parameters: none.
// Columns: id, name, salary, low, high, department, confidence.
MATCH (p:`<label>`) WHERE p.salary IS NULL AND p.department IS NULL AND p.salary_predicted IS NOT NULL
RETURN p.id AS id, p.name AS name, p.salary_predicted AS salary,
  p.salary_predicted_low AS low, p.salary_predicted_high AS high,
  p.department_predicted AS department, p.department_predicted_confidence AS confidence
ORDER BY id LIMIT 25
