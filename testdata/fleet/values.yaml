# Every chart on every cluster reads this file.
owner: platform
