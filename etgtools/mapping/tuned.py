"""The constants of mapping that are a matter of judgement, each with its reason.

They were set on rendered streets, on real clips from glasses and on surveyed photographs. Sizes of grids and
buffers, which only trade time against memory, stand beside the code that uses them.
"""

# Choosing frames. The next is matched when any of these has passed: among depth, and in a smooth place.
CHOSEN_EVERY_MS = 400, 600  # A passer-by's speed holds for about this long.
CHOSEN_TURN_DEG = 3.0, 18.0  # New things come into view; with none at another depth, only drift matters.
CHOSEN_PARALLAX_DEG = 0.6, 1.5  # Of the median corner. Near things move several times as far.
UNCHANGED_EVERY_MS = 700  # While nothing happens. Any moment then still has a matched frame near it.
CHANGED_LEVELS, CHANGED_SHARE = 16, 0.001  # Well above noise, and as large as a thing two degrees wide.
PASSER_BY_SHARE = 0.02  # Unexplained detail that may be a person ten metres away.
SMOOTH_DEG = 0.4  # Where matches stray less than this from one map, a step in depth is under a degree.

# Believing a frame's place. One unit of evidence is a few patches that match clearly, or 20 good nodes.
FOLLOW_EVIDENCE = 0.4  # Where the head's turn already says that the frame is.
FAR_EVIDENCE = 0.6  # Somewhat off that place, where chance has more room.
FRESH_EVIDENCE = 1.0  # Anywhere on the picture.
AMPLE_EVIDENCE = 3.0  # Surfaces with this much need no help from patches.
NODES_PER_PATCH = 5  # A patch covers seven nodes, and the windows of nodes overlap.
RIVAL_SHARE = 0.7  # A second place with this share of the best one's evidence leaves the frame in doubt.
SAME_PLACE_DEG = 2.0  # Two answers nearer than this are one answer.
MAX_FOLLOWED_DRIFT_DEG2 = 25.0  # Five degrees of drift is as far as patches are searched for.
USUAL_AGREEMENT = 0.5  # Another street with like shops reaches 0.4 of a view; dusk against day has 0.55.
BEST_AGREEMENT = 0.8  # Or the best views agree this well, as for a wearer who only passes the picture's spot.
HURRIED_DEG_S, HURRIED_WARP_PER_S = 12, 0.2  # A page that slides or turns faster is lost in 0.4 s.
RESTLESS_MS = 600  # A page that turns back is slow for less time than this.
REGAINED_WITHIN_MS = 1000  # A page that was lost is still near its place, and about as tilted.
REGAINED_GAIN = 1.1  # Two fits of the same lines of print differ by less in their evidence.
EXPLAINED_DEG = 0.4  # A calibration that leaves more than this has been fitted to parallax.
STITCHED_DEG = 1.0  # The same for a sweep, whose stitching may itself be off by half of this.
NEAR_SPOT_M = 1.2  # Further than this from a sphere's spot, parallax swamps what a fit could learn.

# Detail.
SURFACE_SIDE_PX, SURFACE_FOCAL_PX = 240, 270  # About 5 px a degree: finer costs time and suffers from blur.
AMPLE_FILL = 0.25  # A flat picture that fills less of the frame is matched at twice that.
NOISE_LEVELS = 1.4  # Grey levels. Contrast under this is the sensor's and the codec's.
MIN_DETAIL = 0.1  # Of full energy. A window with less is plain.
BOLD_LEVELS = 5  # Contrast at which a node is half worth searching for: paving is fainter, and signs bolder.

# Growing a surface.
CHANCE_CORRELATION = 0.33  # What an unrelated window reaches once it has been shifted to fit.
MIN_CORRELATION = 0.4  # Just above that, as a node must also agree with its neighbours.
STRONG_CORRELATION = 0.65  # Chance does not reach this over a whole surface.
KEPT_EVIDENCE = 0.12  # Four fair nodes keep a surface alive.
NEW_EVIDENCE = 0.24  # A new one was picked from many tries, so it needs twice that.
PASSED_EVIDENCE = 0.3  # Above this, a new surface is worth offering to earlier frames.
TAKEOVER_LEAD = 0.12  # Correlations of one node differ by this much between two fits of one plane.
FAIR_SHARE = 0.7  # Of the usual correlation. Under it, a node may be on a surface that is not yet known.
MAX_RELIEF_PX = 4.0  # What strays further from a plane is better off on a plane of its own.
MAX_STRAY_PX = 1.2  # From the neighbours' relief; three times the error of a good node.
OFF_LINE_PX = 2.0  # From the epipolar line, which lens errors and the shutter bend by about a pixel.
LONE_PARALLAX_DEG = 12  # A shift this large means that the wearer moved, and other things should show it too.
MAX_PARALLAX_DEG = 70  # Past this, a thing is seen from too different a side to match, so it is a look-alike.
CLAIMED_SHARE = 0.55  # Windows overlap at a surface's edges, so a true one also shares some of its spots.
COASTED_FRAMES = 12  # A surface that no longer matches is followed for a few seconds,
COASTING_DEG = 0.2  # and drifts by about a pixel from each frame to the next.
SLIDING_COST = 0.5  # Of the correlation of a node that has corners but matches by an edge alone.
REGROW_GAIN = 1.4  # A surface that gained less than this has found its edges.
GROWING_REACH = 0.5  # How far past its nodes a surface is tried, as a share of its own size.
LABELLING_REACH = 0.8  # Further, as it may be all that there is to place a plain part by.

# Looking for more surfaces.
GAZE_SPREAD = 0.35  # In focal lengths. The head follows the eyes, so most gaze is this near the middle.
OPEN_SHARE = 0.07  # Unexplained detail that is worth the cost of keypoints; about one sign.
KEYPOINTS_EVERY_MS = 700  # Things stay in view for longer, and what is found is passed back.
SWEEP_EVERY_MS = 350  # Likewise; a sweep costs a fifth as much.
WALL_OVER_HEIGHT = 1.5, 10  # The main surface is 2 to 16 m away, for eyes 1.6 m above the ground.
SWEPT_NODES = 36  # Enough to fall on each unexplained thing a few times.
SWEEP_CLARITY = 0.8  # Correlation plus lead. Under this, fewer than one seed in twenty grows.
SWEEP_FAILURES = 3  # Seeds come best first, so after these the rest are hopeless.

# Weighing a cell. Scores and likenesses are in units of correlation: 0.5 is a good match and 0 says nothing.
EVEN_CORRELATION = 0.33  # As a share of the usual one: it speaks neither for a surface nor against it.
MISSING_DETAIL = 0.6  # Detail that only the picture has is strong evidence, though blur also removes it.
EXTRA_DETAIL = 0.1  # Detail that only the frame has is weak evidence, as shadows add it.
SHADE_SD = 0.3  # Log brightness. Sun and shade differ by three times this.
HUE_SD = 0.035  # Shade is bluer than sun by about this much.
SCORE_COLOUR = 0.24  # Colour decides between surfaces only where detail does not.
LIKENESS_COLOUR = 0.4  # Another colour is enough to make a thing another thing.
PLAIN_COLOUR = 0.15  # It counts for less where all is plain, as that may be sky.
COLOUR_EVEN = 0.15  # Many things share a colour, so the same colour proves little.
LIKENESS_SHADE = 0.4  # Brightness counts for less than hue, or every shadow would occlude.
SCORE_MOTION = 0.15  # Moving unlike a surface outweighs a faint likeness to it, but not a clear one.
MOVING_DEG_S = 5.0  # Well above the noise of flow; a walker 10 m away crosses at 7.
SCORE_PER_DEG = 0.003  # With nothing else to go by, a cell is on the nearest surface,
SCORE_SUPPORT, SUPPORT_FLOOR = 0.015, 0.05  # and on one that it is joined to by its colour.
FIRM_ALONG = 0.4  # A node fixes depth if its detail runs across its epipolar line at least this much.
POOLING_CELLS, POOLING_LEVELS = 8, 20  # Evidence spreads over six degrees, but not across an edge.
EDGE_LEVELS = 6  # The faintest edge of a screen, such as a black frame against a dark room.
ENCLOSED_SHARE = 0.85  # Of a changed patch inside an outline. The rest allows for bulging sides and blur.

# Verdicts.
CLEAR_LIKENESS = 0.1  # The picture shows the same thing.
OCCLUDED_LIKENESS = -0.08  # It shows something else.
GOOD_LIGHT = (
    0.8  # The usual correlation in like light. In dappled shade it is lower, and unlikeness says less.
)
MOVER_LIKENESS = 0.05  # What moves and is no more like the picture than this is a passer-by,
MOVER_PENALTY = 0.15  # and so is occluded unless it does look a little like it.
FAIR_AGREEMENT = (
    0.4  # With less of the view explained, an unlike spot is more likely our failure than a thing.
)
OTHER_SAY = 0.1  # The weight of a frame that judged the ray at another place on the picture.
CURSOR_SHARE = 0.6  # Of rests of the gaze that are on an unlike spot; without a cursor it is under 0.2.

# Choosing among pictures. All is weighed in degrees of error.
AMPLE_LIKENESS = 0.3  # More likeness than this says no more about the place.
LIKENESS_DEG = 1.0  # A spot that looks right is worth a third of a degree,
AGREEMENT_DEG = 0.5  # and a view that does is worth half a degree: it was taken from nearer by.
FAR_AGREEMENT = 0.55  # A view that agrees less was taken from so far aside that its places are often wrong.
RIVAL_AREA = 0.25  # Two pictures that share this much of what one of them explains are of the same things.
RIVAL_LEAD = 0.04  # Of that area. About a shop's sign, and more than two true pictures differ by.
COVERED_SHARE = 0.6  # Photographs of shop fronts leave out the paving, which is about a third of a view.
LEADING_SHARE = 0.2  # A look-alike may lead in a few frames, where the true picture was missed.

# Errors.
FLOOR_DEG = 0.15  # About a pixel at the size that is matched.
GROSS_DEG = 3.0  # A mistake counts as no larger than this, or a remote chance would outweigh all else.
SCORE_SCALE = 0.035  # A lead of this much makes one surface e times as likely as another,
PLAIN_DOUBT = 1.0  # and twice this much in plain cells, whose scores are borrowed from their edges.
UNFOUND_SCORE = -0.1  # At this score a cell is as likely on a surface that was never found.
BEND_PER_DEG = 0.03  # The error that each degree away from a surface's nodes adds,
STEPS_PER_DEG = 0.008  # and the share of a step in depth that it adds.
STEP_PER_BASELINE_DEG = (
    20  # The step to a thing a quarter nearer, per distance moved over distance to the wall.
)
STEP_PER_ROUGHNESS = 2.5  # A smooth map runs midway, and few matches lie on the furthest-out things.
LEAST_STEP_DEG = 0.7  # No place is taken to be flatter than this,
LARGEST_STEP_DEG = 9  # nor so deep that the slightest doubt would withhold a point.
LEAST_BASELINE = 0.03  # Errors of the lens make this much of a baseline.
MATCHED_WITHIN_MS = 450  # Just over the usual wait between frames. Further off, gaze is only bridged.
SWAY_MS = 2000  # One who stands sways back within about this long.
MAP_REACH_MS = 1200  # A frame has its say for this long,
MAP_FADE_MS = 300  # and half as much of a say after this long.
SLIDE_DOUBT = 0.15  # Of a surface's slide between the two frames that measured it, as a walker sways,
UNMEASURED_SLIDE_DOUBT = 0.35  # and beyond them.
DEEP_STEP_DEG = 1.0  # Among larger steps in depth, one smooth map is no match for surfaces.
SMOOTH_EXPOSURE = 0.5  # The share of a step that a smooth map is off by, as it runs midway.
SMOOTH_LEAD_DEG = 0.3  # A smooth map must be this much surer to be preferred: it has not checked the spot.

# The close look at the gaze.
CLOSE_FOCAL_PX = 460  # 8 px a degree, which is about all that glasses resolve while the head moves.
PATCH_SD_PX = 6.5  # Most of a patch's weight is then on a thing two degrees wide.
PATCH_LEVELS = 60  # Grey levels from a patch's centre, at which a pixel is half as likely on the same thing.
PATCH_SAMPLES = 60  # About as many pixels of a patch are independent.
PLAIN_ENERGY = 0.03  # Added to every patch's detail, so that noise correlates with nothing.
PLAIN_FIRMNESS = 0.035  # What noise reaches. A patch with less in some direction is plain, or a lone edge.
REST_DEG = 1.5  # More than the noise of gaze, and less than a saccade to another thing.
SPOT_DEG = 1.8  # A patch speaks for this far around its centre.
SAME_SPOT_DEG = 0.6  # Two fits nearer than this are one fit.
SPOT_ERROR_DEG = 0.25  # Two pixels, as a patch may lie across a step in depth.
NEAREST_TIMES = 4  # The nearest things have this many times the parallax of the main surface.
UNOPPOSED_SHARE = 2 / 3  # Of that. Few signs are so much nearer than their wall, and many windows are alike.
PARALLAX_PER_ROUGHNESS = 15  # The same, of how far a panorama's matches stray from one smooth map.
COARSE_SHARE = 0.35  # Of a score. The rest is from the fine window, which is surer to be on one thing.
CLOSE_COLOUR = 0.1, 0.3  # What another brightness and another hue take off a score.
FAR_SEARCH_COST = 0.03  # The best score of a search by chance grows by this with the log of its length.
KEYPOINT_FAVOUR = 0.05  # For each keypoint that agrees on a place, beyond the three that chance finds.
FAIR_SCORE = 0.5  # What chance reaches near the right place.
RIVAL_SCORE = 0.58  # Above that, a second place is a real rival.
CONFIRMED_SCORE = 0.76  # Beyond what the next ornament of a frieze reaches.
SURE_LEAD = 0.05, 0.1  # Over the next best place: near the map's place, and far from it.
SURE_CLARITY = 0.6, 0.85  # Likewise, of score plus lead.
FOLLOWED_CORRELATION = 0.6  # Stills of one video share their light, so a true sighting reaches this.
RENEWED_CORRELATION = 0.75  # Under this, the next still would be likely to miss that.
FOLLOWED_COLOUR = 0.1  # Of `CLOSE_COLOUR`. Exposure changes less than this within seconds.
MOST_RENEWALS = 3  # After more, little of the first patch is left.
SLIP_DEG = 0.2  # Each time that a followed patch is cut afresh, it may slip by this much.
TRAIL_MS = 3500  # A walker has passed most things by then.
FAR_PARALLAX_DEG = 25  # With this much, a thing's epipolar line may be a degree off.
PASSING_MS = 80  # A passer-by's edge crosses a spot in about twice this.
STRAY_EXPOSURE = 0.8  # The share of a step in depth that a straying thing is off by.
SAME_COLOUR_LEVELS = 14, 7, 7  # Of brightness and chroma: more than noise and shading, less than an outline.
HALO_DEG = 1.4, 2.5  # How far an outline sways the matching on either side: strongly, and at all.
OUTLINE_SCORE = 0.7  # An outline beside a spot can score this much without being on the spot's surface.
DEEPEST_STEP_DEG = 8  # Among larger steps in depth, a place that nothing bears out is wrong once in three.
STRAY_DEG = 0.35  # Twice the error of two maps together.
