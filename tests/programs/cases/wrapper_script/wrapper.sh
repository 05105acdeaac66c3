#!/bin/sh
set -e
./app | cat
exec ./app
