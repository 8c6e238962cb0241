// A Pico on rp2040js. Usage: node rp2040js.js PACKAGE_FOLDER FLASH.bin
//
// Standard input and output are its USB serial port, and the end of the input stops the program.
const fs = require("fs");
const { Simulator, USBCDC, ConsoleLogger, LogLevel } = require(`${process.argv[2]}/dist/cjs`);

const FLASH = 0x10000000;
const BATCH = 20000; // instructions between looks at the input

const { rp2040, clock } = new Simulator();
const { core, adc } = rp2040;
const port = new USBCDC(rp2040.usbCtrl);
const inward = [];
let outward = [];
let connected = false;
let conversions = 0;
let timer = null; // while the chip sleeps
let epoch = performance.now(); // the real time, in milliseconds, of the chip's start

rp2040.logger = new ConsoleLogger(LogLevel.Error, true);
rp2040.flash.set(fs.readFileSync(process.argv[3]));
rp2040.onBreak = () => {
    console.error(`the firmware faulted at 0x${core.PC.toString(16)}`);
    process.exit(1);
};
port.onDeviceConnected = () => (connected = true);
port.onSerialData = (bytes) => outward.push(bytes);

// GP26 carries a sine wave of 50 conversions.
const convert = adc.onADCRead;
adc.onADCRead = (channel) => {
    adc.channelValues[0] = Math.floor(4096 * (0.5 + 0.4 * Math.sin((2 * Math.PI * ++conversions) / 50)));
    convert(channel);
};

// rp2040js would sleep through an interrupt that was already pending, which a real core does not.
function awake() {
    if (core.waiting && core.checkForInterrupts()) core.waiting = false;
    return !core.waiting;
}

// The chip runs as fast as it can, but sleeps in real time.
function run() {
    timer = null;
    while (connected && inward.length && !port.txFIFO.full) port.sendSerialByte(inward.shift());
    let pause = 0;
    for (let step = 0; step < BATCH && pause < 1; step++) {
        if (awake()) {
            clock.tick((core.executeInstruction() * 1e9) / rp2040.clkSys);
            continue;
        }
        const sleep = clock.nanosToNextAlarm;
        pause = clock.nextAlarm ? epoch + (clock.nanos + sleep) / 1e6 - performance.now() : 1000;
        if (pause < 0) epoch -= pause; // time lost to slow emulation is not made up
        if (pause < 1 || sleep < 1e5) clock.tick(sleep);
    }
    if (outward.length) process.stdout.write(Buffer.concat(outward));
    outward = [];
    if (pause < 1 || awake()) setImmediate(run);
    else timer = setTimeout(run, pause);
}

process.stdin.on("end", () => process.exit(0));
process.stdin.on("data", (bytes) => {
    for (const byte of bytes) inward.push(byte);
    if (timer) {
        clearTimeout(timer);
        run();
    }
});

core.PC = FLASH; // the second-stage loader, since no boot ROM is packaged
run();
