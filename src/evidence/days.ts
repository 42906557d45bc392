/** Whether a text names a day in English. Forms such as 01/02/2025 are ambiguous, and name nothing. */

const MONTHS = "january february march april may june july august september october november december".split(" ");

const MONTH = `(?<month>${MONTHS.flatMap((name) => [name, name.slice(0, 3)]).join("|")}|sept)\\.?`;
const ORDINAL = "(?:st|nd|rd|th)?";
const DAYS = `(?<first>\\d{1,2})${ORDINAL}(?:(?: to | ?[-–] ?)(?:the )?(?<last>\\d{1,2})${ORDINAL})?`;
const YEAR = "(?:,? (?<year>\\d{4}))?";

/** "May 1st", "May 1-5, 2025", "the 14th of November". Digits that go on into a time, a price or an id are no day. */
const FORMS = [`${MONTH} (?:the )?${DAYS}`, `${DAYS} (?:of )?${MONTH}`].map(
  (form) => new RegExp(`(?<![^\\s("'])${form}${YEAR}(?![\\w@/-]|[.,:]\\d)`, "gi"),
);

/** `value` counts only in the form YYYY-MM-DD. A text that gives no year leaves it open. */
export function namesDay(text: string, value: string): boolean {
  const iso = /^(\d{4})-(\d\d)-(\d\d)$/.exec(value);
  if (!iso) return false;
  const [itsYear, itsMonth, itsDay] = [iso[1], MONTHS[Number(iso[2]) - 1], Number(iso[3])];
  return FORMS.flatMap((form) => [...text.matchAll(form)]).some(({ groups }) => {
    const { month = "", first, last, year = itsYear } = groups ?? {};
    return year === itsYear && itsMonth?.startsWith(month.toLowerCase()) && [first, last].map(Number).includes(itsDay);
  });
}
