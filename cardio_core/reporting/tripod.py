"""The TRIPOD+AI checklist (Collins and others, 2024), in our own words, with what a report supplies."""

import pandas as pd

from cardio_core.reporting.document import Section
from cardio_core.reporting.exhibits import Exhibit

# item | scope: development, evaluation or both | topic | where the report has it | what the authors still write
_ITEMS = """
1|DE|Title|Abstract|The population, in the title
2|DE|Abstract|Abstract|The background and setting
3a|DE|Background and existing models||All
3b|DE|Intended patients, purpose and users||All
3c|DE|Known inequalities||All
4|DE|Aims|Abstract|Why they matter
5a|DE|Source of the data||All
5b|DE|Dates of recruitment and follow-up||All
6a|DE|Setting and centres||All
6b|DE|Eligibility|Patients|Criteria applied before this file was made
6c|DE|Treatments||All
7|DE|Preparation and checks of the data|The cohort|Checks made before this file was saved
8a|DE|Outcome and horizon|Methods|How it was defined and ascertained
8b|DE|Who judged the outcome||All
8c|DE|Blinding to predictors||All
9a|D|Choice of candidate predictors|Methods|Why these were collected
9b|DE|Definition and timing of predictors|Patients|How each was measured
9c|DE|Who judged the predictors||All
10|DE|Sample size|Methods|How the size was arrived at
11|DE|Missing data|Methods|Why values are missing
12a|D|Use and splitting of the data|Methods|
12b|D|Coding and scaling|Methods|
12c|D|Model, tuning and internal validation|Methods|Why these models
12d|DE|Differences between centres|Centres|
12e|DE|Measures of performance|Methods|Why these measures
12f|E|Method of updating||All, if the model was updated
12g|E|How predictions were computed|Methods|
13|DE|Class imbalance|Methods|Why, if a sampler was used
14|DE|Fairness|Subgroups|Which groups matter, and why
15|D|Output and thresholds|Risk groups|Why these thresholds
16|DE|Differences between training and evaluation data|Methods|Differences of setting and definitions
17|DE|Ethical approval||All
18a|DE|Funding||All
18b|DE|Competing interests||All
18c|DE|Protocol||All
18d|DE|Registration||All
18e|DE|Access to the data||All
18f|DE|Access to the code|Methods|Where the recipe and model file are
19|DE|Involvement of patients and the public||All
20a|DE|Flow of patients|Patients|Exclusions before this file was made
20b|DE|Characteristics and missing values|Patients|
20c|E|Case mix against the training data|Patients|
21|DE|Patients and events in each analysis|Performance|
22|D|The full model|The model|Where the model file is, and any limit on its use
23a|DE|Performance with intervals|Performance|
23b|DE|Performance across centres|Centres|
24|E|The updated model||All, if the model was updated
25|DE|Interpretation||All
26|DE|Limitations||All
27a|D|Poor or missing input in use|Methods|What users should do
27b|D|What users need to know||All
27c|DE|Next steps||All
"""


def checklist(sections: list[str], development: bool) -> Exhibit:
    rows = []
    for item, scope, topic, section, remaining in (line.split("|") for line in _ITEMS.strip().splitlines()):
        if ("D" if development else "E") not in scope:
            rows.append((item, topic, "Does not apply", ""))
        else:
            rows.append(
                (item, topic, section, remaining)
                if section in sections
                else (item, topic, "", remaining if not section else "All")
            )
    table = pd.DataFrame(rows, columns=["Item", "Topic", "Section here", "Still to write"])
    return Exhibit("TRIPOD+AI checklist", "It shows what is reported, and does not certify quality.", table=table)


def cover_note(notes: list[str], more: list[Section], sections: list[str], development: bool) -> list[Section]:
    """Notes to the authors, and last the checklist for a report that has these `sections`."""
    return [
        Section("Before you submit", list(filter(None, notes))),
        *more,
        Section("Checklist", exhibits=[checklist(sections, development)]),
    ]
