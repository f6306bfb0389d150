/** A price as people type it: 99,50 and 1.299,50 as well as 1,299.50. NaN if it is none. */
export function amountOf(text) {
  const digits = text.replace(/[\s'\p{Sc}]/gu, "");
  const parts = digits.match(/^(\d+|\d{1,3}(?:[.,]\d{3})+)(?:[.,](\d{0,2}))?$/);
  return parts ? Number(`${parts[1].replace(/[.,]/g, "")}.${parts[2] ?? ""}`) : NaN;
}
