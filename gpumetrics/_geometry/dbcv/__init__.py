"""Core distances, spanning trees and separations under the mutual reachability distance."""
