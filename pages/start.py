"""What is this, and can I see it work now?"""

from pathlib import Path

import streamlit as st

from pages.widgets import server
from pages.widgets.frame import guarded, heading, path_of
from pages.widgets.sharing import show_links
from pages.widgets.studies import open_study_file, show_studies

heading("Cardio Workbench")
st.markdown(
    "Bring a spreadsheet of patients with acute coronary syndrome. Leave with a risk model that a statistical reviewer "
    "would accept, and that a colleague can use on one patient."
)

example, own, public = st.columns(3)
with example, st.card("See it work", icon=":material/play_circle:"):
    st.markdown(
        "3,000 **simulated** patients, from choosing variables to one patient's explained risk. No network is needed."
    )
    st.space("stretch")
    wants_example = st.button("Run the worked example", type="primary", width="stretch")
    wants_follow_up = st.button("Or one with years of follow-up", type="tertiary", width="stretch")
    wants_example |= wants_follow_up
with own, st.card("Use your own", icon=":material/upload_file:"):
    st.markdown("Upload a cohort as your hospital saved it, or open a model or a study that a colleague sent you.")
    st.space("stretch")
    with st.container(horizontal=True):
        if st.button("Upload a cohort", width="stretch"):
            st.session_state["uploading"] = True
            st.switch_page(path_of("Data"))
        if st.button("Open a model", width="stretch"):
            st.switch_page(path_of("Patient"))
        open_study_file()
with public, st.card("Explore a real cohort", icon=":material/public:"):
    st.markdown(
        "1,700 infarctions from the UCI repository, or 2,702 patients after PCI in Fujian. Each is downloaded once."
    )
    st.space("stretch")
    with st.container(horizontal=True):
        wanted = [name for name, label in (("uci", "UCI"), ("fujian", "Fujian")) if st.button(label, width="stretch")]

if wants_example or wanted:
    server.jobs.warm()
    server.wait_until_loaded()
    from pages.widgets import working

    with guarded(), st.spinner("Opening the cohort…"):
        if wants_example:
            working.start_example(wants_follow_up)
        else:
            working.start_public(wanted[0])
        st.switch_page(path_of("Selection" if wants_example else "Data"))

show_studies()
show_links()
st.subheader("From data to patient", anchor=False)
way, picture = st.columns([2, 3], gap="large")
way.markdown(
    """
1. **Data.** Choose the outcome. Whatever looks wrong in your file is put to you as a question.
2. **Recipe.** Keep the defaults or choose your own, and press Run. Most cohorts take seconds.
3. **Selection and Models.** Watch variables being chosen, and see how well each model does in patients it had not seen.
4. **Patient.** Enter what you know, and get a risk with its reasons, as in the picture.
5. **Validate and Report.** Test it in another hospital. Take away a paper, a nomogram and a calculator for phones.
"""
)
picture.container(border=True).image(
    Path(__file__).parents[1] / "assets" / "patient.png", alt="A patient's risk, explained"
)
