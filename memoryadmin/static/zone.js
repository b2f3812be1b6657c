"use strict";
// Times are shown in the browser's zone until the account chooses one.

document.cookie = `zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
