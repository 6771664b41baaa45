// Times, names and counts as people read them.

export function clock(seconds) {
  const whole = Math.floor(seconds + 1e-6);
  const two = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(whole % 60)}`;
}

/** Empty for a still. */
export function span(shot) {
  return shot.end_s > shot.start_s ? `${clock(shot.start_s)} · ${(shot.end_s - shot.start_s).toFixed(1)} s` : "";
}

export function fileName(path) {
  return path.split(path.startsWith("/") ? "/" : /[\\/]/).pop();
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
