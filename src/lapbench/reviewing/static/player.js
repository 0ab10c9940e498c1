// The video, and the canvas over it. With no video it still keeps a time, so that tracks can be corrected.

import { ask, find } from "./common.js";

const video = find("video");
const canvas = find("canvas");
const pen = canvas.getContext("2d");
// A seek to a frame's exact time may be rounded to the frame before.
const INTO_FRAME_S = 0.002;
let timeWithoutVideo = 0;
let loads = 0;

const hasVideo = () => video.readyState > 0;

export const player = {
  // The end of the tracks, in seconds.
  tracksEnd: 0,
  get end() {
    return Math.max(hasVideo() ? video.duration : 0, this.tracksEnd) || 1;
  },
  get time() {
    return hasVideo() ? video.currentTime : timeWithoutVideo;
  },
  get hasPicture() {
    return video.readyState > 1 && !video.seeking;
  },
  seek(time) {
    timeWithoutVideo = Math.min(Math.max(time, 0), this.end);
    if (hasVideo()) video.currentTime = timeWithoutVideo + INTO_FRAME_S;
  },
  pause: () => video.pause(),
  toggle: () => (video.paused && hasVideo() ? video.play().catch(() => {}) : video.pause()),
  setShape: (width, height) => find("#screen").style.setProperty("--shape", width / height),

  open(address) {
    timeWithoutVideo = 0;
    video.removeAttribute("src");
    video.load();
    load(address, ++loads);
  },
};

async function load(address, ticket) {
  const playback = await ask(address).catch((error) => ({ missing: error.message }));
  if (ticket !== loads) return;
  find("#no-video").textContent = playback.waiting ?? playback.missing ?? "";
  if (playback.waiting) setTimeout(() => load(address, ticket), 1000);
  if (!playback.address) return;
  video.onerror = () => {
    if (address.endsWith("?copy")) find("#no-video").textContent = "This browser cannot play H.264 video.";
    else load(`${address}?copy`, ticket);
  };
  video.src = playback.address;
}

video.onloadedmetadata = () => {
  player.setShape(video.videoWidth, video.videoHeight);
  player.seek(timeWithoutVideo);
};

// Places on the picture are fractions of its width and height.
export const picture = {
  canvas,
  placeOf(event) {
    const box = canvas.getBoundingClientRect();
    const within = (value) => Math.min(Math.max(value, 0), 1);
    return [within((event.clientX - box.left) / box.width), within((event.clientY - box.top) / box.height)];
  },
  clear() {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "14px system-ui, sans-serif";
    pen.lineJoin = pen.lineCap = "round";
  },
  line(places, colour, width, dashed = false) {
    pen.beginPath();
    for (const [x, y] of places) pen.lineTo(x * canvas.clientWidth, y * canvas.clientHeight);
    Object.assign(pen, { strokeStyle: colour, lineWidth: width });
    pen.setLineDash(dashed ? [6, 5] : []);
    pen.stroke();
    pen.setLineDash([]);
  },
  dot([x, y], colour) {
    pen.beginPath();
    pen.arc(x * canvas.clientWidth, y * canvas.clientHeight, 5, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: colour, strokeStyle: "black", lineWidth: 1 });
    pen.fill();
    pen.stroke();
  },
  text([x, y], words, colour) {
    const place = [Math.max(x, 0) * canvas.clientWidth + 5, Math.max(y, 0) * canvas.clientHeight + 16];
    Object.assign(pen, { fillStyle: colour, strokeStyle: "black", lineWidth: 3 });
    pen.strokeText(words, ...place);
    pen.fillText(words, ...place);
  },
  box([x1, y1, x2, y2], name, colour, width, dashed = false) {
    this.line([[x1, y1], [x2, y1], [x2, y2], [x1, y2], [x1, y1]], colour, width, dashed);
    this.text([x1, y1], name, "white");
  },
};
