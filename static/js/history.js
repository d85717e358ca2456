// The list of an annotator's judgments, which must include a revision that was made offline.

import { sendRevisions } from "./drafts.js";

if (await sendRevisions()) location.reload();
