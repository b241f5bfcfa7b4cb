"""Every sentence of the log, in English. Another language is a copy of this file.

A field takes Python's own formats, and these:
  {at_s:hms}           a test time
  {alarm:word}         a code, through WORDS
  {clipped:?at least}  the text after the question mark, if the value is there and not false
  {old:g|off}          the text after the bar, if the value is not there
"""

from labapp.testlog.causes import Why
from labapp.testlog.codes import Kind

_BY = " by {by:|the operator}"
_BECAUSE = "{reason:? Reason: {reason}}"
_METER = "{conductivity:? ({conductivity:g} {unit}}{water_c:?, {water_c:g} °C}"
_SPECIMEN = (
    "serial {serial:|not given}{type:?, {type}}{material:?, {material}}"
    "{creepage_mm:?, creepage {creepage_mm:g} mm}"
)

# By kind. `why` is the event's causes, in their own words.
EVENTS: dict[str, str] = {
    Kind.STATE: "{why}",
    "flashover": "Flashover at {flashover_s:hms}: {why}.",
    Kind.POSSIBLE_FLASHOVER: (
        "Possible flashover at {at_s:hms}: {why}. The operator must settle it."
    ),
    Kind.ARC_ENDED: "The arc of {at_s:hms} was seen for {length_ms:,.0f} ms in all. {why}",
    "voltage on": "The voltage is on since {since_s:hms}.",
    "voltage off": "The energised time stands since {since_s:hms}. {why}",
    Kind.FAULT: "{why}",
    Kind.CLEARED: "Cleared: {fault:word}.",
    "cleared because": "{why}",
    Kind.MARKER: "The file has its logger's flashover marker, {value:.3f}, which is not a current.",
    Kind.GAP: "No records for {length_s:hms}. {why}",
    Kind.CLOCK: "The PC's clock reads {clock}; it has moved {moved_s:+.0f} s against test time.",
    Kind.CHECK: "{subject:word}: {why}",
    Kind.REFUSED: "A command that was left waiting was refused. {answer} It was: {command}",
    Kind.RECOVERED: (
        "The session was recovered from damage: {found}. {why:|Nothing was lost.} Any damaged "
        "files are kept in {kept_in}."
    ),
    Kind.LOST: "This event was lost to damage.",
    Kind.STARTED: "Started on {rig_name}{by:? by {by}}.",
    Kind.PLAN: (
        "The test is to end after{energised_s:? {energised_s:hms} energised}{both:? or}"
        "{duration_s:? {duration_s:hms} of records}."
    ),
    Kind.PAUSED: f"Paused{_BY}.{_BECAUSE}",
    Kind.RESUMED: "Resumed{by:? by {by}}.",
    Kind.ENDED: f"Ended{_BY}.{_BECAUSE}",
    "stopped because": "{why}",
    # Messages, and what the recorder says on its terminal
    "message": "{text} ({clock})",
    "alarm message": "{who:?{who}: }{name} at {time} ({clock}). {text}",
    "situation": "Voltage: {voltage}. Energised {energised_s:hms}.{states:? {states}.}",
    "voltage measured": "{kv:.3g} kV",
    "voltage as set": "{kv:g} kV as set, not measured",
    "voltage is off": "off",
    "voltage unknown": "not measured",
    "reminder": "Nobody has acknowledged {count} alarm{several:?s}. ",
    "still recording": "Still recording at {time}, {saved:,} records on disk.",
    "still no data": "NO DATA since {time}, {saved:,} records on disk.",
    "recording stopped": "Recording has stopped. {why}",
    "recorder failed": (
        "THE RECORDER HAS STOPPED ({how:word}) at {clock}.{times:? That is {times} times in a row.}"
        " Nothing watches the insulators until it runs again. labapp is restarting it"
        "{wait_s:? in {wait_s} s}."
    ),
    "start failed": "The recorder stopped while it was starting ({how:word}).",
    "not sent": "Messages that could not be sent, and are given up: {count}.",
    "disk stalled": (
        "THE DISK DOES NOT ANSWER at {clock}. Records wait in memory, and no other alarm can be "
        "given until it does."
    ),
    "no restart": (
        "THE RECORDER HAS STOPPED, and at {clock} labapp gave up restarting it, because of "
        "{by:|the loss of the session's files}. Nothing watches the insulators."
    ),
    "pause under voltage": (
        "The voltage is on, and in a pause nothing watches the insulators. To pause all the same, "
        "press Ctrl-C again within {seconds:g} s."
    ),
    Kind.SETTINGS: "Changed {why:|nothing}.",
    Kind.ACKNOWLEDGED: "Acknowledged: {alarms}.",
    "alarm": "{name:word}{position:? at position {position}}",
    Kind.SHELVED: f"Shelved {{alarm:word}} until {{until_s:hms}}.{_BECAUSE}",
    Kind.UNSHELVED: "Shelving of {alarm:word} ran out.",
    "shelf lifted": f"Shelving of {{alarm:word}} was lifted{_BY}.{_BECAUSE}",
    Kind.NOTE: "{note}",
    Kind.SALINITY: (
        f"{{salinity_kg_m3:.3g}} kg/m³{_METER}{{conductivity:?)}}"
        "{pressure_bar:?, {pressure_bar:g} bar}{flow_ml_s:?, {flow_ml_s:g} mL/s}"
    ),
    Kind.ESDD: (
        "ESDD {esdd_mg_cm2:.3g} mg/cm² ({water_cm3:g} cm³ at {salinity_kg_m3:.3g} kg/m³, from "
        "{area_cm2:g} cm²)"
    ),
    Kind.INSPECTION: (
        "Inspected: {findings}{erosion_mm:? (erosion {erosion_mm:g} mm)}{tracking:? TRACKING.}"
        "{no_tracking:? No tracking.}{puncture:? PUNCTURE.}{no_puncture:? No puncture.}"
        "{core_reached:? THE CORE IS REACHED.}{no_core_reached:? The core is not reached.}"
    ),
    Kind.VERDICT: (
        f"Flashover at {{at_s:hms}} {{verdict:word}}{_BY}."
        f"{{unrecorded:? That moment was not recorded.}}{_BECAUSE}"
    ),
    "verdict because": "Flashover {verdict:word}, {why}.",
    "passed": f"Passed, as judged{_BY}. Criterion: {{criterion}}",
    "failed": f"Failed, as judged{_BY}. Criterion: {{criterion}}",
    Kind.SPECIMEN: f"The specimen is described: {_SPECIMEN}.",
    Kind.REPLACED: f"Replaced by a new specimen: {_SPECIMEN}.{_BECAUSE}",
    Kind.REMOVED: f"Disconnected{_BY}.{_BECAUSE}",
    Kind.RESTORED: f"Reconnected{_BY}.{_BECAUSE}",
    Kind.SWITCH_OFF: f"Switch-off announced{_BY}.{_BECAUSE}",
    Kind.WITHDRAWN: f"Entry {{corrects}} was withdrawn{_BY}.{_BECAUSE}",
    "replacement withdrawn": (
        f"Entry {{corrects}} was withdrawn{_BY}. It had made this position's warning start from "
        f"nothing, and that cannot be undone.{_BECAUSE}"
    ),
    Kind.STEP: (
        "{action}{collected_ml_h:? Collected: {collected_ml_h:g} mL/h.}"
        "{advice:? DEVIATION, since the procedure asked: {advice}}"
        f"{{early_s:? DEVIATION: begun {{early_s:hms}} early.}}{_BECAUSE}"
    ),
    Kind.STEP_SKIPPED: (
        f"DEVIATION: skipped{{was_running:? the rest of}} this{{gives_up:?, and gave up what "
        f"follows}}. {{action}}{_BECAUSE}"
    ),
    Kind.HIGHEST_PULSE: (
        "The run was withstood. Its highest pulse was {clipped:?at least }{peak_ma:.3g|not "
        "measured}"
        "{peak_ma:? mA}."
    ),
    # A procedure's result
    "unchecked": "unchecked: nobody has compared its figures with the standard",
    "checked": "checked against {edition} by {by}{on:? on {on}}",
    "failed so far": "{failed} of {count} specimens have failed.",
    "specimen failed": (
        "{who} failed after {energised_s:hms} energised{salinity_kg_m3:?, at {salinity_kg_m3:.4g} "
        "kg/m³}{voltage_kv:?, {voltage_kv:.3g} kV{as_set:? as set}}."
    ),
    "specimen holds": (
        "{who} had no flashover in {energised_s:hms} energised"
        "{salinity_kg_m3:?, last at {salinity_kg_m3:.4g} kg/m³}."
    ),
    "conditioned": "Preconditioning: {done} of {of} flashovers{kv:?, at {kv} kV{as_set:? as set}}.",
    "withstand so far": (
        "Withstood so far: {passed:g|none}{passed:? kg/m³}. Failed: "
        "{failed:g|none}{failed:? kg/m³}."
    ),
    "withstand found": (
        "The maximum withstand salinity at {kv:g} kV is {at_least:?at least }{passed:g} kg/m³."
    ),
    "withstand below": "The maximum withstand salinity at {kv:g} kV is under {failed:g} kg/m³.",
    "runs": "Runs by kg/m³ (W withstood, F flashover): {runs:|none yet}.{void:? Void: {void}.}",
    "source": (
        "The source is {source:word}: its short-circuit current is {short_circuit_a:g|not given}"
        "{short_circuit_a:? A}{needed_short_circuit_a:?, of {needed_short_circuit_a:.3g} A "
        "needed}, "
        "and the highest pulse was {highest_pulse_clipped:?at least }"
        "{highest_pulse_ma:.3g|not measured}{highest_pulse_ma:? mA}."
    ),
    "exposed": (
        "{energised_h:,.1f} of {target_h:,.5g} h energised{added_h:?, with {added_h:.3g} h added "
        "for stops or a wrong voltage}{verdict:?: {verdict:word}}."
        "{low_h:? For {low_h:,.1f} h the voltage was set under {kv:g} kV, which earns no pass.}"
    ),
    "incidents": "Flashovers: {flashovers}. Trips: {trips}. Stops: {stops}.",
    "specimen judged": (
        "{who}: {verdict:word|not judged}{erosion_mm:?, erosion {erosion_mm:g} mm}"
        "{tracking:?, tracking}{puncture:?, puncture}{core_reached:?, core reached}"
        ", {energised_h:,.1f} h energised.{awaited:? It awaits its final inspection.}"
    ),
    # Around the sentences
    "signature": "{by:|Name not recorded}{entered:?, {entered}}{later:?, after the end}",
    "subject": "{name}{serial:?, serial {serial}}",
    "flashed over": "Flashover at {at_s:hms}, after {energised_s:hms} energised",
    "unsettled": "Possible flashover at {at_s:hms}, not settled",
    "no current": "No current flows.",
    "withstood": "No flashover in {energised_s:hms} energised",
    "salinity caption": "{salinity_kg_m3:.4g} kg/m³",
    "replaced caption": "new: {serial:|specimen}",
}

_ARC = "for {unfinished:?at least }{length_ms:,.0f} ms{before_kv:? at {before_kv:.3g} kV}"
_LEVEL = "{clipped:?at least }{level_ma:.3g} mA"
_SWUNG = (
    "the current swung by over {percent:g} % in {swung_s:.0f} of the last {window_s:g} s"
    f"{{level_ma:?, at a level of {_LEVEL}}}"  # there is none just after an outage
)
_DISTORTED = "resistive, with a 3rd harmonic over {harmonic_percent:g} %"
_OUTSIDE = "It has been outside ±{tolerance_percent:g} % since {from_s:hms}."

_SET = "set {kv:.4g} kV{kg_m3:? and {kg_m3:.4g} kg/m³}"
_OWN = "{instruction:? {instruction}}"

CAUSES: dict[Why, str] = {
    Why.DO_HOLD: (
        f"Step {{number:g}} of {{of:g}}: {_SET}{{length_s:?, for {{length_s:hms}}}}.{_OWN}"
    ),
    Why.DO_OFF: (
        "Step {number:g} of {of:g}: switch the voltage off{kg_m3:?, with {kg_m3:.4g} kg/m³}"
        f"{{length_s:?, for {{length_s:hms}}}}.{_OWN}"
    ),
    Why.DO_PRECONDITIONING: (
        f"Preconditioning, towards flashover {{number:g}} of {{of:g}}: {_SET}, for "
        f"{{length_s:hms}}."
    ),
    Why.DO_WASH: (
        "{number:?Step {number:g} of {of:g}: }Switch the voltage off, earth, clear the fog "
        "and wash "
        f"the specimens.{_OWN}"
    ),
    Why.DO_RUN: f"Run {{number:g}} at this salinity: {_SET}, for {{length_s:hms}}.",
    Why.DO_EXPOSURE: f"Exposure: {_SET}.",
    Why.DO_COLLECTION: "Measure the fog collected, and go on at {kv:.4g} kV and {kg_m3:.4g} kg/m³.",
    Why.DO_INSPECTION: "Switch the voltage off, earth, and inspect the specimens.",
    Why.DO_FINAL_INSPECTION: "The exposure is over: switch off, earth, and inspect each specimen.",
    Why.DO_FINISH: "The last step is over: switch the voltage off.",
    Why.DO_SETTLE: "Settle the possible flashover of {at_s:hms}, under Logbook > Flashover.",
    Why.DO_JUDGE: (
        "Enter each specimen's final inspection, with its erosion, tracking, puncture and core. "
        "That includes any that was replaced."
    ),
    Why.DO_END: "The procedure is finished.{goes_on:? End the test.}",
    Why.ENDED_EARLY: "The test was ended before its procedure was finished.",
    Why.RUN_VOID: (
        "A run at {kg_m3:g} kg/m³ is void: for over {limit_s:g} s the voltage was off or "
        "wrong, or a "
        "specimen had no current or no records."
    ),
    Why.RUN_NOT_COUNTED: (
        "A run at {kg_m3:g} kg/m³ is void: it was cut short, or had another voltage or salinity, "
        "or a specimen that has since been replaced."
    ),
    Why.FLASHOVER_OUTSIDE: "{name} flashed over outside the procedure's steps under voltage.",
    Why.FEW_FLASHOVERS: "The runs began after {done:g} of {of:g} preconditioning flashovers.",
    Why.VOLTAGE_OUTSIDE: (
        "In a step at {kv:.4g} kV, the voltage was outside its tolerance for {length_s:hms}."
    ),
    Why.VOLTAGE_LEFT_ON: "The voltage stayed on throughout a step that has it off.",
    Why.HELD_TOO_LONG: "A step of {length_s:hms} was held for {held_s:hms}.",
    Why.REMINDER_MISSED: (
        "There was no {stage:word} in {hours:,.1f} h. One is due every {every_h:g} h."
    ),
    Why.SPECIMEN_CHANGED: "A specimen was {replaced:?replaced}{removed:?disconnected} on {name}.",
    Why.VOLTAGE_CEILING: "Preconditioning stopped at {kv:.4g} kV, after {done:g} flashovers.",
    Why.SALINITY_OUTSIDE: "The salinity was {kg_m3:.4g} kg/m³, outside {wanted:g} ±{percent:g} %.",
    Why.STOP_NOT_ALLOWED: "A stop of {length_s:hms} is more than the procedure allows.",
    Why.COLLECTION_OUTSIDE: "The fog collected was {ml_h:g} mL/h, outside {low:g} to {high:g}.",
    Why.CREEPAGE_OUTSIDE: "A creepage of {mm:g} mm is outside {low:g} to {high:g} mm.",
    Why.TOO_FEW_SPECIMENS: "The procedure asks for {wanted:g} specimens.",
    Why.SHORT_CIRCUIT: f"a short circuit {_ARC}, while the supply fell to {{supply_percent:.0f}} %",
    Why.SURGE_UNWITNESSED: (
        f"far more current than any leakage {_ARC}, but nothing proves that it shorted the supply"
    ),
    Why.SURGE_WITH_SAG: (
        f"far more current than any leakage {_ARC}, but the supply only sagged, to "
        "{supply_percent:.0f} %"
    ),
    Why.ARC_CUT_OFF: "Samples are missing then, so it may have burned longer.",
    Why.BRIEF_SURGE: "a surge and then no current, but no whole half-cycle of short circuit",
    Why.STOPPED_UNSEEN: "the current stopped while its samples were lost",
    Why.TRIPPED_UNSEEN: "the supply went off while the samples were lost, so it may have tripped",
    Why.SURGE: "a surge from {before_ma:.3g} to {clipped:?at least }{peak_ma:.3g} mA,",
    Why.MARKER: "the logger's marker,",
    Why.THEN_NO_CURRENT: "then no current",
    Why.THEN_NO_VOLTAGE: "then no voltage",
    Why.THEN_NO_VALUES: "then no values",
    Why.THEN_DIP: "then a dip of the supply",
    Why.THEN_LESS_CURRENT: "then much less current",
    Why.THEN_NO_WITNESS: "which is more than any leakage, but nothing shows what the supply did",
    Why.MAY_BE_BURST: "(but it may have been a burst or a switch-on)",
    Why.AS_IN_FILE: "as the file has it",
    Why.BACK: "Current flows again.",
    Why.BACK_AFTER_FLASHOVER: "Current flows again after the flashover.",
    Why.DEAD_SINCE_SURGE: "No current since the possible flashover.",
    Why.DEAD_WITH_VOLTAGE: "No current, and no surge before it.",
    Why.DEAD_AND_STUCK: "The input is stuck at one value.",
    Why.VOLTAGE_OFF: "The voltage is off.",
    Why.NO_CURRENT_ANYWHERE: "No current anywhere: the voltage seems to be off.",
    Why.NOTHING_MEASURED: "Nothing is being measured.",
    Why.ONLY_HUM: "The currents have leapt up together, so until now they were only hum.",
    Why.NEW_SPECIMEN: "A new specimen.{dead:? No current flows yet.}",
    Why.JUDGED_ANEW: "As judged anew from the records.",
    Why.VIOLENT_ARCING: f"Violent arcing: {_SWUNG}.",
    Why.SUSTAINED_ARCING: f"Sustained arcing: {_SWUNG}.",
    Why.ARCING_ABOVE_FORECAST: (
        f"Arcing: {_SWUNG}, where the forecast was at most {{expected_ma:.3g}} mA."
    ),
    Why.ARCING_AFTER_RISE: f"Arcing after a rise: {_SWUNG}.",
    Why.ARCING_BEGUN: f"Arcing has begun: {_SWUNG}.",
    Why.DRY_BAND_ARCING: f"Dry-band arcing: {_SWUNG}, and is {_DISTORTED}.",
    Why.UNSTEADY: f"Unsteady: {_SWUNG}.",
    Why.RISING: (
        f"Rising: {_LEVEL} is {{rise_percent:.0f}} % above its recent level of {{usual_ma:.3g}} mA."
    ),
    Why.ABOVE_FORECAST: (
        f"Above forecast: {_LEVEL}, where five minutes ago the forecast was at most "
        "{expected_ma:.3g} mA."
    ),
    Why.DRY_BANDS: f"Dry bands: the current is {_DISTORTED}.",
    Why.DISCHARGES: (
        "Discharges: pulses above {crest_factor:g} times the RMS current in {pulsed_s:.0f} of the "
        "last {window_s:g} s."
    ),
    Why.CURRENT_OVER_LIMIT: f"Limit: the current, {_LEVEL}, is over {{limit_ma:g}} mA.",
    Why.FORECAST_OVER_LIMIT: f"Limit: the forecast, {_LEVEL}, is over {{limit_ma:g}} mA.",
    Why.STILL_STANDS: "Current flows again, and the {state:word} still stands.",
    Why.LAPSED: "The {state:word} lapsed: nothing is being measured.",
    Why.WARNING_EASED: "No cause for a warning for {hold_min:.2g} min.",
    Why.STEADY: "Steady for {hold_min:.2g} min.",
    Why.OPEN_LEAD: (
        "No current flows although the voltage is on. Check this insulator's lead and shunt."
    ),
    Why.POSSIBLE_OPEN_LEAD: (
        "The current fell at once to as little as hum. Unless this insulator was just washed, "
        "check its lead. It is still watched."
    ),
    Why.STUCK: (
        "Every sample is the same, so this insulator is not measured. Check the input, and that "
        "its range suits the current."
    ),
    Why.CLIPPING: (
        "The input keeps reaching the end of its range, so the current is at least what is shown. "
        "The shunt may be open or too large."
    ),
    Why.VOLTAGE_LOST: "The test voltage is off. Has the supply tripped?",
    Why.DIVIDER_SILENT: (
        "The voltage channel reads nothing, though current flows. Check the divider's lead."
    ),
    Why.VOLTAGE_BACK: "The voltage is back.",
    Why.SWITCHED_OFF: "The voltage was switched off, as announced.",
    Why.VOLTAGE_HIGH: (
        "The voltage went to {kv:.3g} kV, {percent:.0f} % over the test voltage of {test_kv:g} kV. "
        + _OUTSIDE
    ),
    Why.VOLTAGE_LOW: (
        "The voltage went to {kv:.3g} kV, {percent:.0f} % under the test voltage of {test_kv:g} "
        f"kV. {_OUTSIDE}"
    ),
    Why.DEVIATION_OVER: (
        "The voltage was outside {test_kv:g} kV ±{tolerance_percent:g} % from {from_s:hms} for "
        "{length_s:hms}, between {lowest_kv:.3g} and {highest_kv:.3g} kV."
    ),
    Why.FORECASTER_FAILED: (
        "The forecaster failed ({error}) and starts again. Measured signals still warn."
    ),
    Why.FORECASTING_AGAIN: "Forecasting again.",
    Why.MONITOR_FAILED: "The monitor failed ({error}), and restarts without forecasts.",
    Why.MONITOR_HUNG: (
        "The monitor took more than {patience_s:g} s over one step, and restarts without forecasts."
    ),
    Why.DEVICE_FAILED: "{error} labapp keeps trying.",
    Why.DEVICE_SILENT: "The device sends nothing. labapp keeps trying.",
    Why.DISK_FULL: "Records are held in memory only ({error}). Make room, and do not restart.",
    Why.DISK_LOW: "The disk has {free_mb:,.0f} MB free, enough for about {hours:g} h. Make room.",
    Why.CHECKPOINT_FAILED: "Records are safe, but the .h5 file lags: {error}",
    Why.COPY_FAILED: "The second copy is not up to date: {error}",
    Why.OUTPUTS_FAILED: "The horn and trip lines are not driven: {error}",
    Why.METER_FAILED: "No reading: {error}.",
    Why.ADDRESSES_UNREADABLE: (
        "Messages may not get out: {file} is missing from the calibration folder, or cannot be "
        "read."
    ),
    Why.ADDRESSES_FAILING: (
        "Messages are not getting out: address {numbers} in {file} does not take them."
    ),
    Why.PING_FAILING: "The outside monitor in {file} has not answered for {minutes:g} min.",
    Why.PAGE_FAILED: "The status page is not up to date: {error:|its folder does not answer}.",
    Why.ERROR: "{error}",
    Why.PAUSE: f"Paused{_BY}.{_BECAUSE}",
    Why.CRASH: "The recorder stopped without warning: a crash, a restart or a power cut.",
    Why.MEMORY_FULL: "The disk was full for longer than memory could bridge.",
    Why.NO_ROWS: "The file has no rows there.",
    Why.SIGNAL: "Paused by Ctrl-C.",
    Why.STOPPED_BY_SYSTEM: (
        "The recorder was stopped by {by:word}, and not by an operator. Nothing is recorded or "
        "watched until the test is resumed."
    ),
    Why.RESTARTED: "The recorder stopped without warning ({how:word}), and was restarted.",
    Why.DAMAGE: "They were lost to damage.",
    Why.RECOVERING: (
        "The session's files are damaged: {found}. labapp is rebuilding them, and holds new "
        "records in memory until then.{error:? So far that fails: {error}.}"
    ),
    Why.RECOVERED: (
        "The session's files were damaged, and have been rebuilt.{lost:? The logbook says what was "
        "lost.} Check the disk, and that no other program touches them."
    ),
    Why.WAS_SEALED: "It had been sealed.",
    Why.LOST_RECORDS: "Records lost: {count:,.0f}, from {from_s:hms} until {to_s:hms}.",
    Why.LOST_VALUES: "Values lost: {names}, from {from_s:hms} to {to_s:hms}.",
    Why.LOST_FORECASTS: "Forecasts lost: {count:,.0f}, from {from_s:hms}.",
    Why.LOST_EVENTS: "Events lost: numbers {numbers}.",
    Why.LOST_CAPTURE: "Capture lost: {name}.",
    Why.OTHER_HISTORY: (
        "The .h5 file was of a copy of this test that had been carried on separately. It is kept "
        "aside whole, and the test goes on from the journal."
    ),
    Why.LOST_UNKNOWN: "Whatever had been recorded or entered after {from_s:hms} is lost.",
    Why.DURATION_REACHED: "The planned duration was reached.",
    Why.ENERGISED_REACHED: "The planned energised time was reached.",
    Why.SETTING_CHANGED: "{key} from {old:g|off} to {new:g|off}{more:?,}",
    Why.PARTS_CHANGED: "these on resuming: {keys}",
    Why.DEVICE: "{identity}.",
    Why.DEVICE_SIMULATED: "{identity}: simulated in NI MAX, so it measures nothing.",
    Why.OTHER_MAINS: "{found_hz:.1f} Hz, but the rig file says {mains_hz:g}.",
    Why.RATE: "{rate_hz:,.1f} samples a second, {per_cycle:.0f} a cycle.",
    Why.RATE_LOW: "Short pulses will be missed.",
    Why.INPUT: (
        "{value:.3g|?} {unit}, offset {offset_mv:.1f} mV, noise {noise_mv:.2f} mV; clips "
        "at {clips_at:.3g} {unit} peak."
    ),
    Why.INPUT_CLIPS: "It clips now: check the shunt, and range_v.",
    Why.INPUT_STUCK: "Every sample is the same. Check the input and its range.",
    Why.INPUT_OFFSET: "The offset is large: check the terminal mode.",
    Why.INPUT_NOISY: "It is noisy: check the screen and the earth.",
    Why.OTHER_VOLTAGE: "The test voltage is {test_kv:g} kV.",
    Why.METER: "{value:g} {unit}.",
    Why.METER_SILENT: "{address}: {error}.",
    Why.CALIBRATION: "The oldest is of {date}.",
    Why.CALIBRATION_IN_DOUBT: "{names}: {doubt:word}.",
    Why.DISK: "{free_gb:.1f} GB free; {hours:.4g} h need up to {needed_gb:.2f} GB.",
    Why.NO_COPY_FOLDER: "The folder {folder} is not there.",
    Why.NO_SOUND: (
        "This PC cannot play the alarm. Check its speakers; on Linux it needs paplay, aplay or "
        "pw-play."
    ),
}

# Why a command is not carried out.
REFUSALS: dict[str, str] = {
    "unknown command": "That is not a command that this version of labapp knows.",
    "too long": "An entry can have up to {letters:,} letters.",
    "has ended": "This test has ended, so that cannot be done.",
    "not recording": "This test is not being recorded, so that cannot be done.",
    "voltage is on": (
        "The voltage is on, and in a pause nothing watches the insulators. Switch it off first, or "
        "confirm that you mean it (on the command line, with --with-voltage-on)."
    ),
    "no procedure": "This test follows no procedure.",
    "no more steps": "The procedure has no more steps.",
    "step already taken": "Somebody has just taken that step. Look at the next one.",
    "advice has changed": "The next step has just changed. Look at it again.",
    "settle first": (
        "Settle the possible flashover of {at_s:hms} first. The next step may depend on it."
    ),
    "deviation needs a reason": (
        "{early_s:?The present step has {early_s:hms} left. }That is a deviation from the "
        "procedure, "
        "so give a reason."
    ),
    "step has no voltage": "This step has the voltage off, so it takes no voltage.",
    "step has no length": "The exposure takes no length. To end it early, skip and give up.",
    "cannot be skipped": (
        "The procedure cannot go on without this step. Begin it, if need be with other values, or "
        "give up the rest for good."
    ),
    "unlikely voltage": (
        "{kv:g} kV is too far from this step's voltage. Give {low_kv:.3g} to {high_kv:.3g} kV."
    ),
    "resume first": "Resume first. While the test is paused, nothing is recorded or watched.",
    "collection": "The fog collected, in mL/h, goes with that step{wanted:?, so give it now}.",
    "no name": "Give your name, in up to {letters} letters. It goes into the log.",
    "no such position": "Give a position from 1 to {positions}.",
    "which position": (
        "{typed} can mean {named}, or the test's position {typed}, which is {counted}. Give the "
        "name."
    ),
    "outside the test": "The test time runs from 0:00:00 to {last_s:hms}.",
    "nothing to acknowledge": "There is no such alarm to acknowledge. Somebody may just have.",
    "no such alarm": "{name} has no alarm '{alarm}'. It has: {listed:|none}.",
    "not shelved": "'{alarm}' is not shelved at that position.",
    "never shelved": "A flashover, or a possible one, cannot be shelved.",
    "shelf too long": "An alarm can be shelved for up to {hours} h.",
    "no rig": "This test has no rig whose settings could be changed.",
    "empty text": "The text is empty.",
    "no criterion": "A verdict needs the criterion that it was judged by.",
    "no salinity": "Give the salinity in kg/m³ or a meter's reading{both:?, not both}.",
    "not disconnected": "{name} was not logged as disconnected.",
    "withdraw what": "Say which entry to withdraw.",
    "already corrected": "Entry {number} has already been corrected or withdrawn.",
    "no such entry": "There is no entry {number} that can be corrected or withdrawn.",
    "other kind": "Entry {number} is of another kind: {kind:word}.",
    "no such specimen": "{name} has had no such specimen.",
    "no such serial": "{name} has had no serial '{serial}'. It has: {listed:|none}.",
    "serial taken": "Serial {serial} is that of another specimen there, mounted at {from_s:hms}.",
    "nothing described": "Give the specimen's serial, type, material or creepage.",
    "replacement moved": "Withdraw that replacement, and enter one for the right position.",
    "has findings": (
        "The log's entry {numbers} is about the specimen of that replacement. First withdraw it, "
        "or correct it to name another specimen."
    ),
    "verdict again": "To change your word on a flashover, confirm or reject it again.",
    "flashover of what": "Give the position of the insulator that flashed over.",
    "no such flashover": "{name} has no flashover at {at_s:hms}. It has: {listed:|none}.",
    "flashover logged": (
        "The log has a flashover, or a possible one, at {at_s:hms} already. If this is another, "
        "give a reason."
    ),
    "flashover unrecorded": (
        "Nothing was recorded then. If you saw or heard the flashover, say so as the reason."
    ),
    "flashover after the end": "Say when it was, as a test time up to {last_s:hms}.",
}

# States, alarms, kinds and verdicts. Their codes are English words, so few need a line here.
WORDS: dict[str, str] = {
    Kind.VERDICT: "flashover verdict",
    Kind.RESULT: "verdict",
    "SIGTERM": "a shutdown or another program (SIGTERM)",
    "SIGHUP": "the closing of its terminal (SIGHUP)",
    "SIGBREAK": "the closing of its console, or Ctrl-Break",
    "SIGQUIT": "Ctrl-\\ (SIGQUIT)",
    "SIGINT": "Ctrl-C",
    "SIGKILL": "it was killed",
    "SIGSEGV": "it crashed",
    "hung": "it hung",
    "driver hung": "the device's driver hung",
}
