"""The exported library and its examples, in the hands of the vendors' build systems."""

import json
import os
import shutil
import subprocess
import tarfile

import pytest

from export.base.folder import publish
from export.c import library
from export.quantise import quantise
from tests.export.test_library import run
from tests.models import random_model
from tests.sdks import installed
from tests.tools import STRICT, need


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The model bears the name of one of ESP-IDF's own components."""
    root = tmp_path_factory.mktemp("export")
    publish(root, library.files(quantise(random_model(name="log", hidden=(8,)))))
    return root / "c"


@pytest.mark.parametrize(
    ("board", "build", "kernel"), [("pico", "Debug", "muls"), ("pico2", "MinSizeRel", "smlad")]
)
def test_the_pico_sdk_builds_the_bench_with_the_cores_own_kernel(folder, tmp_path, board, build, kernel):
    need("cmake", "arm-none-eabi-gcc")
    sdk = os.environ | {"PICO_SDK_PATH": str(installed("pico/usr/src/pico-sdk"))}
    options = [f"-DPICO_BOARD={board}", "-DPICO_NO_PICOTOOL=1", f"-DCMAKE_BUILD_TYPE={build}"]
    run("cmake", "-S", folder / "examples/pico-sdk", "-B", tmp_path, *options, env=sdk)
    run("cmake", "--build", tmp_path)
    assert "ftk_server_poll" in run("arm-none-eabi-nm", tmp_path / "bench.elf")
    assert kernel in run("arm-none-eabi-objdump", "-d", tmp_path / "foretick/libforetick_log.a")


PLATFORM_BUILDER = """
from SCons.Script import Default, DefaultEnvironment
Default(DefaultEnvironment().BuildProgram())
"""


def test_platformio_packs_the_library_and_builds_a_program_with_it(folder, tmp_path):
    """Its registry is not used: the platform is this computer's compiler, and SCons comes from pip."""
    need("cc")
    pio, core, project = installed("sdks/bin/pio"), tmp_path / "core", tmp_path / "project"
    scons = {"name": "tool-scons", "version": "4.41101.0"}
    spec = {"owner": "platformio", "id": None, "name": "tool-scons", "requirements": None, "uri": None}
    publish(
        tmp_path,
        {
            "core/packages/tool-scons/package.json": json.dumps(scons),
            "core/packages/tool-scons/.piopm": json.dumps(scons | {"type": "tool", "spec": spec}),
            "core/packages/tool-scons/scons.py": "import SCons.Script\nSCons.Script.main()\n",
            "core/platforms/desktop/platform.json": json.dumps(
                {"name": "desktop", "title": "Desktop", "version": "1.0.0", "description": "cc"}
            ),
            "core/platforms/desktop/builder/main.py": PLATFORM_BUILDER,
            "project/platformio.ini": "[env:desktop]\nplatform = desktop\n",
            "project/src/main.c": '#include "log.h"\nint main(void) { return log_self_test(); }\n',
        },
    )
    shutil.copytree(folder, project / "lib/log")
    offline = {"PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no", "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true"}
    environment = os.environ | offline | {"PLATFORMIO_CORE_DIR": str(core)}
    run(pio, "pkg", "pack", folder, "--output", tmp_path / "log.tar.gz", env=environment)
    with tarfile.open(tmp_path / "log.tar.gz") as packed:
        assert {"library.json", "src/log.c"} <= set(packed.getnames())
    run(pio, "run", "--project-dir", project, "--jobs", 1, env=environment)
    run(project / ".pio/build/desktop/program")


def test_esp_idfs_component_manager_accepts_the_manifest_and_no_spoilt_one(folder, tmp_path):
    component = shutil.copytree(folder, tmp_path / "foretick_log")
    command = [installed("sdks/bin/compote"), "component", "pack", "--name", "foretick_log"]
    run(*command, cwd=component)
    with tarfile.open(next(component.glob("dist/*.tgz"))) as packed:
        assert any(name.endswith("src/log.c") for name in packed.getnames())
    (component / "idf_component.yml").write_text('version: "one"\n')
    assert subprocess.run(command, cwd=component, capture_output=True).returncode
    assert "components/foretick_log" in (folder / "README.md").read_text()


# Neither SDK is packaged. These declare what the examples call, so that our side of them is compiled.
STAND_INS = {
    "esp-idf/main": {
        "driver/uart.h": """
            #include <stddef.h>
            #include <stdint.h>
            #define ESP_ERROR_CHECK(call) (void)(call)
            typedef enum { UART_NUM_0 } uart_port_t;
            int uart_driver_install(uart_port_t, int, int, int, void **, int);
            enum { UART_DATA_8_BITS, UART_STOP_BITS_1, UART_SCLK_DEFAULT };
            typedef struct { int baud_rate, data_bits, stop_bits, source_clk; } uart_config_t;
            int uart_param_config(uart_port_t, const uart_config_t *);
            int uart_read_bytes(uart_port_t, void *, uint32_t, uint32_t);
            int uart_write_bytes(uart_port_t, const void *, size_t);""",
        "esp_timer.h": "int64_t esp_timer_get_time(void);",
        "freertos/FreeRTOS.h": "",
        "freertos/task.h": "void vTaskDelay(uint32_t);",
    },
    "zephyr": {
        "zephyr/drivers/uart.h": """
            #include <stdint.h>
            #define DEVICE_DT_GET(node) 0
            typedef const struct device *uart_t;
            int uart_irq_update(uart_t), uart_irq_rx_ready(uart_t), uart_fifo_read(uart_t, uint8_t *, int);
            int uart_irq_callback_user_data_set(uart_t, void (*)(uart_t, void *), void *);
            void uart_irq_rx_enable(uart_t), uart_poll_out(uart_t, unsigned char);""",
        "zephyr/kernel.h": """
            #define K_MSGQ_DEFINE(name, size, count, alignment) static char name[size * count]
            #define K_NO_WAIT 0
            int k_msgq_put(void *, const void *, int), k_msgq_get(void *, void *, int), k_msleep(int32_t);
            uint32_t k_cycle_get_32(void);
            uint64_t k_cyc_to_us_floor64(uint64_t);""",
    },
}


@pytest.mark.parametrize("example", STAND_INS)
def test_the_other_benches_compile_against_stand_ins_for_their_sdks(folder, tmp_path, example):
    need("cc")
    publish(tmp_path, STAND_INS[example])
    includes = f"-I{tmp_path}", f"-I{folder}/src"
    run("cc", "-std=c99", *STRICT, "-fsyntax-only", *includes, folder / "examples" / example / "main.c")
