"""Every list of words that is matched against a name or a value.

A name is matched as `words_of` spells it, and a value in lower case.
"""

import re


def words_of(name: str) -> str:
    """Spells `dateOfBirth`, `DATE_OF_BIRTH` and `Date of birth` all as `date of birth`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


# Names of properties that are never inputs

PROTECTED_TRAIT = re.compile(
    r"\b(genders?|sex|sexes|male|female|woman|women|transgender|nonbinary|pronouns?|salutation|honorific"
    r"|races?|racial|ethnic\w*|hispanic|latin[oax]|indigenous|caste|skin colou?r|minority|bame"
    r"|religio\w*|faith|creed|church|mosque|synagogue|denomination|worships?"
    r"|sexual\w*|lgbt\w*|disab(led|ility|ilities)|handicap\w*|pregnan\w*|maternity|marital|married|civil status"
    r"|paternity|parental leave|fmla|dependants|dependents|visa|anrede|civilit[eé]"
    r"|nationality|national origin|citizen\w*|veteran|politic\w*|trade union|union member\w*"
    r"|eeo(?! (1 )?(job|cat|class|code|occ|func))"  # An EEO job category is a family of jobs.
    r"|genetic|diagnos[ie]s|(health|medical) (condition|status|history)s?"
    r"|birth\w*|dob|born|geschlecht|sexe|sexo|g[eé]nero)\b|性别|性別|民族|宗教"
)
_KINDS_OF_NAME = "first|last|full|given|family|middle|maiden|nick|sur|fore|user|display|preferred|legal|screen"
_WHO = "employee|emp|staff|person|personnel|worker|user|member|badge|payroll|account|tax|national|customer|player"
IDENTIFYING = re.compile(
    rf"(({_KINDS_OF_NAME}|{_WHO}) ?)?name|({_WHO}) ?(id|no|nr|num|number|code)|id|key|login|姓名"
    r"|(.* )?(e ?mail( address)?|(tele)?phone( number| no)?|ssn|uuid|guid|iban|passport( number| no)?|password)"
    r"|mobile( number| no)?|social security( number)?|(home|street) address"
)
KEY = re.compile(rf"({_WHO}) ?(id|no|nr|num|number|code)|(node|vertex) ?id|[eup]id|uuid|guid|personalnummer|matricule")
FOLD_OR_SPLIT = ("fold", "split")

# Names of properties that hold a person

WHOLE_NAME = re.compile(r"((full|display|legal|preferred|employee|staff|worker|person|member) ?)?name|姓名")
FIRST_NAME, LAST_NAME = re.compile(r"(first|given|fore) ?name"), re.compile(r"(last|family|sur) ?name")
EMAIL = re.compile(r"((work|business|primary|employee) )?(e ?)?mail( address)?")
SOMEONE_ELSE = re.compile(
    r"(.* )?(manager|mgr|supervisor|boss|lead|leader|head|director|mentor|buddy|coach|hrbp|partner|recruiter|owner"
    r"|reviewer|approver|assessor|reports to|\w+ed by|vorgesetzter?|chef|responsable|jefe)"
    r"( (id|no|number|name|e ?mail))?"
)
"""The names of properties that refer to another person, such as `manager` or `approved_by`."""
LASTING_FACT = re.compile(
    r"(date of )?(birth|hire)( ?(date|day))?|dob|born|hired( on)?|start date|(\w+ )?e ?mail( address)?"
)
"""The names of facts that stay with a person, such as a birth date. A department or a salary may change."""

# Names of dates

ARRIVAL = re.compile(
    r"\b(start(ed|s)?|hired?|hiring|join(ed|ing)?|entry|arriv\w+|since|debut|created|sign(ed)? ?up|regist\w+|enrol\w+"
    r"|onboard\w*|doj|eintritt\w*|embauche|ingreso)\b|入职"
)
BEGINNING = re.compile(r"\b(time(stamp)?|ts|date(time)?|from|begin|began|when|sent|year|season|founded|opened)\b")
PERIOD = re.compile(r"\b(effective|snapshot|as of|period|month|year|fy|season|jahr|stichtag)\b|^(record )?date$")
"""The names of the day or the period that a row is about, in a file with several rows a person."""
END = re.compile(r"\b(until|till|to|end(ed|s)?|left|exit|closed|expir\w+|terminat\w+|finish\w*|bis)\b")
LATEST = re.compile(r"\b(last|latest|recent|updated|modified|next)\b")
_OF_A_STAY = r"((actual|employee|employment) )?(date (of |de )?)?({})( ?(date|dt|datum|day|on|at))?"
EXIT = re.compile(
    _OF_A_STAY.format(
        "exit(ed)?|leav(e|ing)|left|term(inat(ed|ion))?|separat(ed|ion)|depart(ed|ure)|end(ed)?|valid (to|until)"
        "|last (work(ing)? )?day( worked)?|austritts?|sortie|fecha (de )?baja|离职(日期)?"
    )
)
"""The names of the day on which someone left. The end of a contract or of a probation is not among them."""
HIRE = re.compile(
    _OF_A_STAY.format(
        "((last|latest|most recent) )?(re ?)?(hired?|start(ed)?|join(ed|ing)?)|(wieder)?eintritts?|embauche"
    )
)
_EVENT = (
    "date|day|promoted|promotion|hired?|rehired?|start(ed)?|joined|end(ed)?|left|exit|terminated|termination|retired"
    "|born|birth(day)?|review(ed)?|appraisal|transfer(red)?|updated|modified|created|seen|login|since|until|valid|expiry"
)
_QUALIFIER = "last|first|next|latest|original|contract|probation|employment|job|role|of|on|at|from|to"
ONLY_AN_EVENT = re.compile(rf"(({_QUALIFIER}) )*({_EVENT})( ({_EVENT}|{_QUALIFIER}))*")
DATE_HEADER = re.compile(r"(?i:(?<![a-z])(?<!to[ _-])(?:date|dob)$|^date[ _]of)|(?<=[a-z])(?<!To)Date$")
"""The headers of date columns, such as `hire date` and `date of birth`, but not `sales to date`."""

# Names of amounts and of classes

AMOUNT = re.compile(
    r"\b(salary|pay|wages?|income|bonus|compensation|amount|price|cost|revenue|age|tenure|years?|months|days|hours"
    r"|count|total|views|size)$|^(num|n|number of|years|days) "
)
CLASS = re.compile(r"\b(department|dept|team|unit|division|class|category|type|group|community|region|office|site)$")
CODE = re.compile(r"\b(id|code|no|zip|zipcode|postcode|cent(er|re))$")
"""The names of numbers that are codes, and so are read as categories."""
PAY = re.compile(r"\b(salary|pay|wages?|compensation|remuneration)\b")
OTHER_PAY = re.compile(
    r"\b(bonus\w*|commission|incentive|pension|401 k|tax|net pay|gross pay|compa|compensation|severance)\b"
)
TIME_SPENT = re.compile(r"\b(tenure|age|years?|months|experience|service|seniority|hours|fte)\b")
NEVER_ZERO = re.compile(r"\b(salary|wages?|age|height|weight|year)\b")
OFTEN_ZERO = re.compile(r"\b(bonus|commission|overtime|allowance|equity|stock|shares|options|raise|increase|tips)\b")
CURRENCY = re.compile(r"\b(currency|ccy|w(ä|ae)hrung|devise|moneda|valuta)( code)?$|币种")
USUAL_TARGET = re.compile(r"\b(salary|pay|wage|income|department|dept|seniority|level|grade|churn|attrition|left)\b")

# Headers of files of ties

SOURCE_HEADERS = ("source", "source id", "from", "from id", "start id", "src", "from node id", "sender")
TARGET_HEADERS = (
    "target",
    "target id",
    "to",
    "to id",
    "end id",
    "dst",
    "to node id",
    "recipient",
    "recipients",
    "receiver",
)
TIE_PROPERTIES = ("weight", "type", "count", "since", "year", "time", "timestamp")
SIDES = {"from", "source", "1", "a"}, {"to", "target", "2", "b"}
HEADER_OF_THINGS = re.compile(
    r"(team|project|department|dept|division|unit|group|company|employer|organi[sz]ation|org|office|site|location"
    r"|city|country|school|club|course|skill|job|position|cost cent(?:er|re)|film|movie|event|product|item|post|paper"
    r"|tag|forum|comment|university|place)"
    r"( (id|no|number|code|key))?"
)
_ROLE = (
    "person|people|user|staff|employee|emp|worker|member|node|manager|mgr|boss|supervisor|mentor|mentee|friend|colleague"
    "|peer|buddy|coach|lead|contact|parent|spouse|child|other|knows|reports to|follower|followee|sender|recipient|id"
)
HEADER_OF_PEOPLE = re.compile(
    r"((from|to|source|target|line|direct|best|other) )?"
    rf"(({_ROLE})s?|\w{{3,}}(er|or|ee|ant|ent)(?= id))( (id|name|e ?mail|no|number|from|to|\w))*"
)
"""The headers that may refer to a person. Before `id`, a word that ends like `reviewer` or `assistant` counts too."""

# Values that mean "no value"

EMPTY_CELLS = ("", "NULL", "null", "\\N", "N/A", "n/a", "NaN", "nan", "<NA>")
PLACEHOLDER = (
    r"|-+|[–—?.]|n/?a|n\.a\.?|nan|[-+]?inf(?:inity)?|nat|<na>|null|none|nil|\\n|unknown|#n/a|#[a-z/0]+[!?]"
    r"|(?:(?:0000|9999)[-/.](?:00|99)[-/.](?:00|99)"  # dates that no calendar has
    r"|(?:00?|99)[-/.](?:00?|99)[-/.](?:0000|9999|1900|00|99))(?:[ t][0:.]+)?"
)
"""The placeholders that mean "no value" in a column of numbers or dates."""
UNKNOWN = re.compile(
    r"[(\[<]?(-+|[–—.]|\?+|n/a|n\.a\.?|#n/a|null|nan|unk|tb[acd]|to be (determined|confirmed|advised)|missing|blank"
    r"|un(known|specified|assigned|defined|disclosed)|no (data|answer|response|value)|don'?t know|prefer not to \w+"
    r"|not[ _](known|specified|stated|available|provided|recorded|set|given|assigned|disclosed)"
    r"|unbekannt|keine angabe|k\. ?a\.|inconnue?|non (renseigné|précisé)e?|desconocid[oa]|sin (datos|especificar)"
    r"|desconhecid[oa]|não informad[oa]|sconosciut[oa]|onbekend|okänd|ukjent|ukendt|nieznan[ya]"
    r"|неизвестно|未知|不明|不详)[)\]>]?"
)
"""The placeholders that mean "no value" in a column of categories."""

# Other values

TRUE_WORDS = ("true", "yes", "y", "t", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "ja", "oui")
FALSE_WORDS = ("false", "no", "n", "f", "falsch", "faux", "falso", "onwaar", "nein", "nee", "non")
AMBIGUOUS_BOOLEANS = {"NO", "no", "ja", "Y", "y", "N", "n", "T", "t", "F", "f"}
"""The spellings of booleans that may also be a gender or a country code."""
WOMEN_AND_MEN = dict.fromkeys(("f", "female", "w", "woman", "women"), "women") | dict.fromkeys(
    ("m", "male", "man", "men"), "men"
)
YES_OR_NO = {"true", "false", "yes", "no", "y", "n", "0", "1"}
SPLIT_ROLES = {"train": "train", "training": "train", "test": "test"} | dict.fromkeys(
    ("validation", "valid", "val"), "validation"
)
TRAIT_VALUES = {
    "gender": r"mrs?|ms|miss|mx|sir|madam|herrn?|frau|m|mme|mlle|monsieur|madame|se[nñ]ora?|srt?a|sig(\.ra)?|dhr|mevr"
    r"|先生|女士|(fe)?male|(wo)?m[ae]n|f|männlich|weiblich|homme|femme|hombre|mujer|[男女]性?|(s?he|they) ?/.*",
    "marital status": r"single|married|divorced|widowed|separated|ledig|verheiratet|geschieden|célibataire|mariée?",
    "religion": r"christian|catholic|protestant|muslim|islam|jewish|hindu|buddhist|sikh|atheist|katholisch|evangelisch",
    "ethnicity": r"white|black( or .*)?|asian|caucasian|african[- ]american|hispanic( or .*)?|latin[oax]",
}
CURRENCIES = re.compile(
    r"usd|eur|gbp|chf|cad|aud|nzd|sgd|hkd|jpy|cny|rmb|inr|sek|nok|dkk|pln|czk|huf|ron|brl|mxn|zar|aed|ils|krw|try"
    r"|(us|ca|au?)?\$|[€£¥₹]"
)
PAY_PERIODS = re.compile(r"(per |an? )?(hour|day|dai|week|month|year|annum|annual)(ly)?|bi-?weekly|salar(y|ied)")
SMALL_WORDS = {"and", "of", "the", "for"}
TOTAL_ROW = re.compile(r"(grand |sub-?)?totals?\b.*|summe|gesamt|sum", re.IGNORECASE)
NAME_PARTICLES = {"van", "von", "de", "der", "den", "da", "di", "del", "la", "le", "bin", "al"}
NOT_A_NAME = re.compile(
    r"\b(managers?|engineer\w*|analyst|director|specialist|assistant|officer|senior|junior|associate|team|group|unit"
    r"|office|sales|services?|resources|support|operations|development|success|time|level|degree|school|employee"
    r"|new|san|los|north|south|east|west|united|expectations)\b"
)
"""Words of job titles, units and places. A value that holds one is not a person's name, even if capitalised as one."""
COLOURS = {"white", "black"}
EMAIL_ADDRESS = r"\S+@\S+\.\w+"
