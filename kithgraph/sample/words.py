"""The sample company's vocabulary."""

from typing import NamedTuple


class Department(NamedTuple):
    name: str
    pay: float
    """Pay, against the company's."""
    roles: tuple[str, str]
    skills: tuple[str, str, str, str]


DEPARTMENTS = (
    Department("Engineering", 1.20, ("Engineer", "Architect"), ("Python", "Cloud", "Testing", "Databases")),
    Department("Research", 1.25, ("Scientist", "Statistician"), ("Statistics", "Modelling", "Experiments", "Patents")),
    Department("Sales", 1.05, ("Account Executive", "Consultant"), ("Negotiation", "CRM", "Pitching", "Pricing")),
    Department("Marketing", 0.98, ("Strategist", "Editor"), ("Copywriting", "Branding", "Events", "Surveys")),
    Department("Finance", 1.10, ("Controller", "Auditor"), ("Budgeting", "Tax", "Forecasting", "Spreadsheets")),
    Department("Operations", 0.90, ("Planner", "Buyer"), ("Logistics", "Scheduling", "Procurement", "Safety")),
    Department("Support", 0.80, ("Technician", "Agent"), ("Troubleshooting", "Ticketing", "Languages", "Manuals")),
    Department("People", 0.92, ("Recruiter", "Trainer"), ("Interviewing", "Coaching", "Mediation", "Contracts")),
)
GENERAL_ROLES = ("Analyst", "Specialist", "Coordinator", "Adviser")
TITLES = ("Junior {}", "{}", "Senior {}", "Lead {}", "Managing {}", "Director", "Vice President", "Chief Executive")
"""By level, from 1."""
PAY = (42_000, 52_000, 65_000, 80_000, 100_000, 140_000, 240_000, 1_100_000)
"""By level, from 1."""
CITIES = {"London": 1.18, "Berlin": 1.0, "Lisbon": 0.78, "Toronto": 1.05, "Singapore": 1.12, "Nairobi": 0.7}
"""With pay, against the company's."""

GIVEN_NAMES = """
Ada Aiko Amara Anders Anika Arjun Astrid Bea Bruno Camille Carlos Chen Chidi Dalia Daniel Dara Elena Emeka Emil Esme
Farah Felix Freya Gabriel Grace Hana Hassan Hugo Ines Ivan Jamal Jia Jonas Kai Kamala Kenji Lars Leila Liam Lucia
Malik Marta Mateo Maya Mei Nadia Nikos Noor Olga Omar Oscar Paolo Priya Rafael Rosa Sami Sofia Tariq Tess Uma Vera
Wanjiru Yusuf Zoe
"""
FAMILY_NAMES = """
Abara Almeida Andersen Baker Banerjee Bauer Bianchi Brandt Castro Chan Cohen Costa Dahl Demir Diallo Dubois Eriksen
Farouk Fischer Flores Garcia Gupta Haddad Hansen Horvat Ibrahim Ito Iyer Jansen Kamau Khan Kim Kowalski Larsen Lee
Lindqvist Lopez Mensah Meyer Moreau Murphy Nakamura Nguyen Novak Okafor Olsen Park Patel Petrov Quinn Rahman Reyes
Rossi Santos Sato Silva Singh Tanaka Torres Vargas Walsh Wong Yilmaz Zhang
"""
