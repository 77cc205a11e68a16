"""Generated people whose pay follows their occupation. A language model wrote the titles and chose the amounts."""

import numpy as np
import pandas as pd

OCCUPATIONS = {
    210_000: "surgeon, cardiologist, anaesthetist, physician, radiologist, oncologist, neurologist, paediatrician",
    160_000: "attorney, barrister, solicitor, legal counsel, litigator, lawyer, prosecutor, patent advocate",
    120_000: "software engineer, programmer, backend developer, coder, systems architect, web developer, "
    "devops specialist, app builder",
    90_000: "accountant, auditor, financial controller, treasurer, tax adviser, bookkeeper, actuary, budget analyst",
    70_000: "teacher, lecturer, tutor, school instructor, educator, professor, classroom aide, headmaster",
    58_000: "plumber, electrician, carpenter, bricklayer, roofer, welder, pipe fitter, plasterer",
    48_000: "truck driver, courier, chauffeur, bus operator, delivery rider, haulier, cabbie, van driver",
    38_000: "cook, waiter, barista, bartender, chef, kitchen porter, baker, caterer",
    30_000: "cleaner, janitor, housekeeper, custodian, maid, laundry attendant, sweeper, window washer",
}
_UNSEEN = 2  # of each occupation's titles


def titled(size: int = 900, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """People, and the pay of those for whom it is hidden: all who have one of some titles."""
    random = np.random.default_rng(seed)
    lists = {pay: random.permutation(titles.split(", ")) for pay, titles in OCCUPATIONS.items()}
    jobs = pd.DataFrame(
        [(title, pay, place < _UNSEEN) for pay, titles in lists.items() for place, title in enumerate(titles)],
        columns=["title", "pay", "hidden"],
    ).sample(size, replace=True, random_state=random, ignore_index=True)
    years = random.integers(0, 30, size)
    pay = (jobs.pay * np.exp(0.01 * years + random.normal(0, 0.08, size))).round()
    people = pd.DataFrame({"id": jobs.index, "title": jobs.title, "years": years, "pay": pay.mask(jobs.hidden)})
    return people, pay[jobs.hidden]
