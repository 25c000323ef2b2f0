"""The science of gaze on arrays and tables: no video, no study, no command line."""
