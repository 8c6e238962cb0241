# Hold a simulated heater at its set-point by trying plans, beside a tuned PID. From the project's root:
#
#     cmake -S examples/heater -B out/control
#     cmake --build out/control
#     out/control/record > out/heater.csv
#     python -m host.train --data out/heater.csv --inputs power --free-run --export
#     cmake -S examples/heater -B out/control -DEXPORT="$PWD/out/heater"
#     cmake --build out/control
#     out/control/compare
cmake_minimum_required(VERSION 3.13)
project(heater_example LANGUAGES C)

add_executable(record record.c plant.c pid.c)

if(EXPORT)
  add_subdirectory(${EXPORT}/c heater)
  add_executable(compare compare.c plant.c pid.c planner.c)
  target_link_libraries(compare PRIVATE foretick::heater)
endif()
